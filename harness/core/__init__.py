"""Draws, names, errors and shared statistics. NumPy only, because R's worker imports it."""
