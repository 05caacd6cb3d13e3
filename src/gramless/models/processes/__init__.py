"""Gaussian processes: their likelihood, hyperparameters, posterior and files."""
