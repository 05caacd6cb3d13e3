"""Ridge regression, on a kernel or on explicit features, tuned by leave-one-out."""
