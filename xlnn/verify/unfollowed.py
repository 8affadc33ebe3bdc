"""Edits to the data that a workbook's own training does not follow."""

import numpy as np

from xlnn.expr.evaluate import as_text
from xlnn.saved.saved_rows import REBUILD, SavedRows
from xlnn.saved.table_lines import ADDED
from xlnn.verify.report import WrongCell


def unfollowed_edits(rows: SavedRows) -> list[WrongCell]:
    lines, faults = rows.lines, []
    if rows.damage:
        expected = f"the {len(lines.numbers):,} rows as built. {REBUILD}"
        return [WrongCell(lines.inputs.name, lines.table, f"rows {rows.damage}", expected)]
    if (added := lines.built_at == ADDED).any():
        address = lines.inputs.location.address((int(added.argmax()), 0))
        expected = f"none, as training leaves it out. {REBUILD}"
        faults.append(WrongCell(lines.inputs.name, address, "an added row", expected))
    built = np.where(np.isin(lines.built_at, rows.train), rows.words["train"], rows.words["test"])
    if lines.labels and (changed := (rows.uses != built) & ~added).any():
        line = int(changed.argmax())
        address, expected = lines.labels.location.address((line, 1)), f"{built[line]}, as training has it. {REBUILD}"
        faults.append(WrongCell(lines.labels.name, address, as_text(lines.labels.values[line, 1]), expected))
    return faults
