"""What offloading a host OpenMP loop would gain, and how to write it."""
