"""Watching many tables: what each night reads of them, and what it says and sends."""
