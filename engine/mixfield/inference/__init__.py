"""Likelihood, optimisers, kriging, simulation and scores."""
