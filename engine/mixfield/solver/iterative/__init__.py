"""The iterative solver, which never forms the matrix. docs/large-data.md explains the method."""
