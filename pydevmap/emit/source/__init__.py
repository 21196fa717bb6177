"""Write decisions into source text, for compilers that cannot load the plugin."""

from pydevmap.released import forward

__getattr__ = forward(__name__, "emit.source.edits")
