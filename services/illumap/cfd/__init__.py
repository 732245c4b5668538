"""Wind around building footprints."""
