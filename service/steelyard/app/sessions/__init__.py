"""Starting, answering and finishing sessions."""
