"""A long run of steps, apart from the sheets that show it."""
