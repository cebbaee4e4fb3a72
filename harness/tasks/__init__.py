"""Run a function in its own process, here or on a cluster, and remember what it gave."""
