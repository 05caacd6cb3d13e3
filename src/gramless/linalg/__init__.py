"""Low-rank factors of Gram matrices. Internal."""
