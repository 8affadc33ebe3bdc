"""Where blocks go on a sheet, and how they look."""
