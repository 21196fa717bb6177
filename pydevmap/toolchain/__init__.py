"""Find and run clang, the wrapper and other programs."""
