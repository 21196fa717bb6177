"""Kernels and tables of measurements."""
