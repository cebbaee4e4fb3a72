"""From a manifest and its data to what each engine is asked to do."""
