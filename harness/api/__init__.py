"""The harness from Python: in scripts, notebooks and tests."""
