"""The sizes past which arithmetic in double precision overflows."""

LARGEST_TO_SQUARE = 1e150
"""The squares of smaller numbers, and sums of many of those, are finite."""
LARGEST_TO_SUBTRACT = 1e300
"""The differences between smaller numbers are finite."""
