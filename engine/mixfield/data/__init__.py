"""Files become locations and values; subsets and splits."""
