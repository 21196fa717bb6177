"""Time OpenCL kernels on this machine's devices."""
