"""Checking a saved workbook against the reference."""
