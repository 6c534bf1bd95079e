"""Fit files and checkpoints."""
