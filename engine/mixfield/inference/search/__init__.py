"""The optimisers, and the coordinates that they search in."""
