"""Kernels, distances, ordering and whitening, behind one factored correlation matrix."""
