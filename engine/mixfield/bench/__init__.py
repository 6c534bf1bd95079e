"""Timing and tuning."""
