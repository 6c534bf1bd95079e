"""GeoTIFF files, and coordinate reference systems."""
