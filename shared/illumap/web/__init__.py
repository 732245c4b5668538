"""The Flask app that every service runs in."""
