"""A file for each kind of sheet."""
