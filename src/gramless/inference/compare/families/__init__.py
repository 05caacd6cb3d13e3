"""The families of statistics. Each has its own weights, and `battery` lists them."""
