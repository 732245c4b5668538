"""Vector arithmetic for Numba kernels. It imports only NumPy and Numba."""
