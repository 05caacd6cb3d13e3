"""Principal components, linear or in a kernel's feature space."""
