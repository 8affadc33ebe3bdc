"""A file for each kind of workbook: its sheets, and how they feed each other."""
