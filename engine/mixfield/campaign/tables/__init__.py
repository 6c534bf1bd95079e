"""The jobs' results become tidy tables."""
