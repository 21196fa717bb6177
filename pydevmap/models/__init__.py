"""Estimators that learn from a table, and the model file that builds evaluate."""
