"""Find the pins that make one whole program cheapest, on this machine or on a cluster."""
