"""Judging each period of a table by the periods before it."""
