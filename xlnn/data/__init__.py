"""Reads the user's table, and decides what its columns are."""
