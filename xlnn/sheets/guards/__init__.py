"""Formulas that notice careless edits, and the status lines that report them."""
