"""Sampling units, their permutations, and the p-values that come from them."""
