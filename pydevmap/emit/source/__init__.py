"""Write decisions into source text, for compilers that cannot load the plugin."""
