"""A table beside a rebuild of itself: which rows are identical, changed, lost and new."""
