"""What the jobs do: simulate, read, fit, krige and time."""
