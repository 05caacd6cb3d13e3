"""Regression and classification in which each input is a bag of rows."""
