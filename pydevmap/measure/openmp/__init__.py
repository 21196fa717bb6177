"""Time OpenMP regions on this machine."""

from pydevmap.released import forward

__getattr__ = forward(__name__, "measure.openmp.program")
