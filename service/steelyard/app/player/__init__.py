"""The use cases of the examinee's pages."""
