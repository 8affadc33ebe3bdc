"""The training runs that are compared with other ways of doing the same."""

from typing import Any

from xlnn.project import Project
from xlnn.project.options import apply, parse_options, starting_spec
from xlnn.project.resolve import resolve

RUNS: dict[str, dict[str, Any]] = {
    "Iris 4-3-4-3, 1,000 steps of 10": {"template": "iris", "steps": 1000},
    "Iris 4-16-16-3, 300 steps of 30": {
        "template": "iris",
        "hidden": [16, 16],
        "steps": 300,
        "batch_size": 30,
        "live_cells": 2_000_000,
    },
}


def project_of(options: dict[str, Any]) -> Project:
    given = parse_options(options)
    return resolve(apply(given, starting_spec(given)))
