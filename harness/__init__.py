"""Tell whether ports of a Bayesian model are the same model."""
