"""What is said of an unusual period."""
