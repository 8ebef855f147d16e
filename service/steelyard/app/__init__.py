"""Use cases: what the API, the pages and the commands can ask of the service."""
