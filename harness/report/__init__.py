"""Show a stored run to people and to CI. Nothing here computes a statistic."""
