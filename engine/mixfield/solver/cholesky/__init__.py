"""The solver that factors the matrix: whitening, `auto` and refinement, over `linalg` and `devices`."""
