"""The network as a scatter chart whose edges follow the weights' signs.

Each sign is a series that holds every edge, and an edge of another sign is moved out of sight. Edges stop at
the rim of a unit, because programs disagree on which series is drawn on top.
"""

from collections.abc import Callable, Mapping
from itertools import product
from math import hypot, nan

import numpy as np

from xlnn.expr.node import Block, Expr, Operand, Stack, lift
from xlnn.expr.primitives import absolute, index, where
from xlnn.nn.stages import INPUTS
from xlnn.nn.tape import Pass
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.model import Axis, Chart, Series

MOST_UNITS = 5  # in a layer; a wider one shows its first three and its last
UNIT_POINTS = 23  # a marker's diameter
RIM = UNIT_POINTS * 96 / 72 / 2 + 1  # in pixels, as are the rest
LAYER_PITCH, UNIT_PITCH, LEGEND, OUT_OF_SIGHT = 100, 58, 34, -1000
NOISE = 1e-12  # a weight this small is what rounding left of a 0, and engines disagree on its sign
SIGNS: list[tuple[str, Callable[[Expr], Expr], str, float, str]] = [
    ("w > 0", lambda w: w > NOISE, theme.ROLES["forward"].ink, 1.5, ""),
    ("w < 0", lambda w: w < -NOISE, theme.ROLES["backward"].ink, 1.5, "sysDash"),
    ("w = 0", lambda w: absolute(w) <= NOISE, "BFBFBF", 0.75, ""),
]

Spots = dict[int | None, tuple[float, float]]  # where each unit of a layer is drawn; None stands for the rest


def draw_diagram(sheet: Sheet, record: Pass, row: int, column: int) -> None:
    if not record.neurons:
        return
    book, network, weights, scope = sheet.book, record.network, record.given, record.neurons[0].w.scope
    labels = [INPUTS, *(stage.output_labels for stage in network.stages)]
    shown: list[list[int | None]] = [[*range(n)] if n <= MOST_UNITS else [0, 1, 2, None, n - 1] for n in network.widths]
    width, height = max(LAYER_PITCH * len(shown), 320), UNIT_PITCH * max(3, *map(len, shown))
    layers: list[Spots] = []
    for level, units in enumerate(shown):
        x, top = width * (level + 0.5) / len(shown), (height + UNIT_PITCH * (len(units) - 1)) / 2
        layers.append({unit: (x, top - UNIT_PITCH * at) for at, unit in enumerate(units)})

    def hidden(name: str, expr: Expr) -> Block:
        return book.hide(Block(f"diagram_{name}", expr, scope=scope))

    ends, weight = _edges(layers, weights)
    edges, signs = hidden("edges", lift(np.array(ends).round(1))), hidden("weights", Stack(weight, 0))
    lines = [
        hidden(f"line_{number}", where(has_sign(signs), edges[:, 0], OUT_OF_SIGHT))
        for number, (_, has_sign, *_) in enumerate(SIGNS)
    ]
    centres = hidden("units", lift(np.array([spot for layer in layers for spot in layer.values()])))

    def chart() -> Chart:
        series = [
            Series(name, book.points(line), book.points(edges[:, 1]), colour, points, dash)
            for line, (name, _, colour, points, dash) in zip(lines, SIGNS, strict=True)
        ]
        for at, (level, unit) in enumerate((level, unit) for level, layer in enumerate(layers) for unit in layer):
            label = "⋮" if unit is None else theme.plain(labels[level].format(unit + 1))
            fill, rim = ("FFFFFF", "FFFFFF") if unit is None else ("DCE2EB", "55606E")
            node = Series(label, book.points(centres[at, 0]), book.points(centres[at, 1]), fill, outline=rim)
            series.append(node._replace(marker="circle", marker_size=UNIT_POINTS, labelled=True, in_legend=False))
        x_axis, y_axis = (Axis(limits=(0, size), hidden=True) for size in (width, height))
        plot = (0.0, 0.0, 1.0, height / (height + LEGEND))
        return Chart(row, column, (width, height + LEGEND), series, x_axis, y_axis, plot)

    sheet.draw(chart)


def _edges(layers: list[Spots], weights: Mapping[str, Block]) -> tuple[list[tuple[float, float]], list[Operand]]:
    """Three points for each edge, and the weight at each: its two ends, then a blank that breaks the line."""
    ends: list[tuple[float, float]] = []
    weight: list[Operand] = []
    for level in range(1, len(layers)):
        for (i, (x0, y0)), (j, (x1, y1)) in product(layers[level - 1].items(), layers[level].items()):
            if i is not None and j is not None:
                rim = RIM / hypot(x1 - x0, y1 - y0)
                ends += [(x0 + share * (x1 - x0), y0 + share * (y1 - y0)) for share in (rim, 1 - rim)] + [(x1, nan)]
                weight += [index(weights[f"W_{level}"], i + 1, j + 1)] * 2 + [0]
    return ends, weight
