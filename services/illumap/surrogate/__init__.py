"""Fitting models and predicting with them."""
