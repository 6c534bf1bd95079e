"""Compiled arithmetic on a table of the correlation: the iterative solver's, in Numba and in CUDA."""
