"""The Gram operator: sums over pairs of rows, streamed in tiles. Internal."""
