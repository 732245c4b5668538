"""Footprints from the user's drawings and maps."""
