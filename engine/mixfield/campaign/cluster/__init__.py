"""What each job asks of this machine, or of a cluster."""
