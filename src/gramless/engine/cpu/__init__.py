"""The compiled back end, which fuses a formula's distances, profile and sums on SIMD vectors."""
