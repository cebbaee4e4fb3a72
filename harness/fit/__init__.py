"""What happens inside a fit's process. NumPy only, because R's worker imports this too."""
