"""Time OpenMP regions and OpenCL kernels on this machine."""
