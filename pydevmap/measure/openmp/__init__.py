"""Time OpenMP regions on this machine."""
