"""The statistics behind a verdict. Nothing here knows of engines. See docs/verdicts.md."""
