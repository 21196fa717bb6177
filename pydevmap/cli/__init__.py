"""The pydevmap command: one module for each subcommand."""
