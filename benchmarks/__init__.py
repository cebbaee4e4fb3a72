"""Seeded measurements of the verdict and of speed. `make bench` runs them all."""
