"""Precision maps, tile storage, the Cholesky factorization and its solves."""
