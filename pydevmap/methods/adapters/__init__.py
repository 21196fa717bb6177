"""Methods made of the classifiers and networks that users bring."""
