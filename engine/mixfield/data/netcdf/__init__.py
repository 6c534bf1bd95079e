"""NetCDF files become points."""
