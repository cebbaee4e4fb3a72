"""Draws in memory and their diagnostics. NumPy only, because R's worker imports this too."""

from harness.draws.container import Array, Draws

__all__ = ["Array", "Draws"]
