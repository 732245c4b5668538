"""The ring maze."""
