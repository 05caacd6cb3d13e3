"""Learnt messages for expectation propagation."""
