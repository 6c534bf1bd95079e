"""The arithmetic of the iterative solver: its contract with a device, and the CPU's compiled side of it."""
