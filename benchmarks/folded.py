"""Images and sequences beside Iris: the build, and the time from an edit to its result in LibreOffice."""

import zipfile
from pathlib import Path

import numpy as np
from measure import XLNN, best, process, row, table
from recalculation import edit_to_result

import xlnn
from xlnn.files import Output
from xlnn.jobs.build import save
from xlnn.project.resolve import resolve
from xlnn.project.schema import Spec, validated

POOL = {"type": "max_pool"}
LENET = [
    {"type": "conv", "filters": 6, "size": 5, "padding": 2},
    POOL,
    {"type": "conv", "filters": 16, "size": 5},
    POOL,
]
LENET += [{"type": "flatten"}, {"units": 120}, {"units": 84}, {"units": 10}]
FORECASTER = [{"type": "lstm", "units": 32, "output": "last"}, {"units": 1}]


def write_model(path: Path, shape: list[int], layers: list[dict]) -> None:
    """The workbook that `convert` writes for such a model, with random weights."""
    counts = {"inputs": int(np.prod(shape)), "targets": layers[-1]["units"]}
    data = {side: [{"name": f"{side} {i}", "scale": 1} for i in range(count)] for side, count in counts.items()}
    save(
        resolve(validated({"data": data | {"shape": shape}, "layers": layers}, Spec, "model")),
        Output(path, lambda _: True),
    )


def cells_in(path: Path) -> str:
    with zipfile.ZipFile(path) as parts:
        return f"{sum(parts.read(name).count(b'<c r=') for name in parts.namelist()):,}"


def run(folder: Path) -> None:
    out = folder / "folded.xlsx"
    table("Images and sequences", "Template", "Cells", "Build: command, Python", "A new learning rate", "Check")
    for name in ("iris", "transformer", "digits"):
        command = process(*XLNN, "build", out, "--template", name, "--force")
        call = best(lambda name=name: xlnn.build(out, template=name, force=True))
        edit, check = edit_to_result(out, "lr", "W_1_final")[0], best(lambda: xlnn.check(out), 1)
        row(f"`{name}`", cells_in(out), f"{command:.2f} s, {call:.2f} s", f"{edit:.2f} s", f"{check:.1f} s")
    table("A converted model", "Model", "Cells", "A new input")
    models = {
        "LeNet-5 on 28 × 28": ([1, 28, 28], LENET, "predict_image"),
        "An LSTM of 32 units over 24 steps": ([24, 1], FORECASTER, "predict_input"),
    }
    for name, (shape, layers, typed) in models.items():
        write_model(out, shape, layers)
        row(name, cells_in(out), f"{edit_to_result(out, typed, 'predict_output')[0]:.2f} s")
