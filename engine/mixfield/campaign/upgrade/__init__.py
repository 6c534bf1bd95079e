"""Bring a campaign's folder to the files that this release writes, and keep the user's edits."""
