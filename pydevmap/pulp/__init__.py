"""The PULP cluster: its simulator, GVSoC traces, energy, and labelled kernels."""
