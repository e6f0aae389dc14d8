"""What the views read, computed from a dataset's tables on request."""
