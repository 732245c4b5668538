"""Gaussian process prediction: what surrogate serves and what search runs in its inner loop."""
