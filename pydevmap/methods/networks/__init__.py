"""The neural networks of the 2022 paper and its peers."""
