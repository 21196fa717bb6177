"""Scores on held-out rows, and the studies built from them."""
