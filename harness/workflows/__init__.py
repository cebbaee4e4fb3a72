"""The stages joined into `run`, `check`, `compare` and `baseline`."""
