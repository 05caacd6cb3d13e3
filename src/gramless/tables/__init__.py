"""Files and data frames to typed columns, and columns to numbers. Internal."""
