"""Lower the energy of one program on the simulated PULP cluster."""
