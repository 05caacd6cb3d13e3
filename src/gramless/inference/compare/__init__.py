"""The default two-sample test for tables, and its explanation."""
