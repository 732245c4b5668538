"""Training networks on a table."""
