"""Time OpenCL kernels on this machine's devices."""

from pydevmap.released import forward

__getattr__ = forward(__name__, "measure.opencl.sweep")
