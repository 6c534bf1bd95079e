"""The few block operations that the factorization asks of a device."""
