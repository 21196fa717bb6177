"""Decisions and where they come from: models, pins, and the records in a build."""
