"""Reading back a workbook that xlnn wrote, as its user has since saved it."""
