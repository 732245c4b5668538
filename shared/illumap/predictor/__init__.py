"""A fitted model from a user's columns to predictions: what surrogate serves and what the client runs offline."""
