"""scikit-learn estimators: kernel ridge, Gaussian processes and principal components."""
