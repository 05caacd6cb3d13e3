"""Sampling units, their permutations, and the evidence that comes of them."""
