"""Runs the benchmarks, or those that are named, and prints their tables as Markdown."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[1:] or ("against_xlsxwriter", "recalculation", "folded", "commands"):
        import_module(name).run(Path(folder))
