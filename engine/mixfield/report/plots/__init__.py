"""Functions that draw one figure each, from rows of the tidy tables."""
