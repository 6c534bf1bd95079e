"""What is assumed: parameters, kernels, geometry and the trend. It knows no solver."""
