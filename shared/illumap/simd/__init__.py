"""Compiling Numba kernels, and vector arithmetic for them. It imports only NumPy and Numba."""
