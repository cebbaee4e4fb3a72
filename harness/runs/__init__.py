"""What users keep: runs and baselines. Their formats are versioned, and must stay readable."""
