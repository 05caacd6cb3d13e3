"""What went wrong, in words: faults, segments and a model's impact."""
