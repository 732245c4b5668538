"""Running networks of every kind on probes."""
