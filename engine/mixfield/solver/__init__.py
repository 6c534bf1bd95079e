"""A model and its sites become a log-determinant and solves."""
