"""A study in the store: its row, its trials and samples, and its way in and out."""
