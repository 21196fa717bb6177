"""Estimators that learn from a table, and their export as a model file."""
