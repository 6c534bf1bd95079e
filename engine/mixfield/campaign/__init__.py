"""Campaigns: the config, the plan of jobs, batches of fits, result files and tidy tables."""
