"""The user's rows as a saved workbook has them now: perhaps sorted, moved to another use, added to or deleted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.errors import XlnnError
from xlnn.expr.evaluate import as_text
from xlnn.language import Words
from xlnn.sheets.status import WATCHED_ROWS
from xlnn.spec.schema import ColumnSpec, DataSpec, Spec
from xlnn.verify.labels import category_of, is_missing
from xlnn.verify.report import WrongCell
from xlnn.verify.stored import Spot, Stored, is_number
from xlnn.xlsx.saved import Cells

ADDED = -1
REBUILD = "`xlnn export` to a .toml, and `xlnn build --spec` from that, follow the edit"


@dataclass(frozen=True)
class Side:
    """The inputs or the targets: a line for each row that holds anything."""

    name: str
    columns: list[ColumnSpec]
    spot: Spot
    values: Array


class SavedRows:
    def __init__(self, stored: Stored, spec: Spec, cells: Cells) -> None:
        self.stored, self.cells, self.spec = stored, cells, spec
        data, names = spec.data, ("data_inputs", "data_targets") if "data_inputs" in stored.names else ("X", "Y")
        shapes = _shapes(stored)
        self.numbers = data.row_numbers or list(range(1, shapes[0][0] + 1))
        self.train = [at - 1 for at in data.train_rows or range(1, len(self.numbers) + 1)]
        if not set(self.train) <= set(range(len(self.numbers))):
            raise stored.damaged()
        has_labels = stored.kind == "training"  # the columns Row and Use
        if has_labels:
            places, self.labels, own = self._on_the_data_sheet(names, shapes)
        else:
            places, self.labels, own = self._in_two_blocks(names, shapes)
        sides = [
            Side(name, columns or [ColumnSpec(name=name)] * len(spot.columns), spot, spot.read(cells))
            for name, columns, spot in zip(names, (data.inputs, data.targets), places, strict=True)
        ]
        typed = self.labels.read(cells) if self.labels else np.full((len(own), 2), "", dtype=object)
        has_values = np.logical_or.reduce([(side.values != "").any(axis=1) for side in sides])
        # Below the table a Use alone is no row, and inside it a row that has been emptied counts as deleted.
        kept = has_values if has_labels else has_values | own
        self.sides = [Side(s.name, s.columns, s.spot._replace(rows=s.spot.rows[kept]), s.values[kept]) for s in sides]
        self.labels = self.labels and self.labels._replace(rows=self.labels.rows[kept])
        self.typed_numbers, self.typed_uses = typed[kept].T.tolist()
        self.built_at = self._identify(own[kept])  # each line's position as built, or ADDED
        # Whether the sheets' formulas still have the rows that they were written for.
        self.is_whole = bool(own.sum() == (self.built_at[own[kept]] != ADDED).sum() == len(self.numbers))
        self._table = places[0]._replace(rows=places[0].rows[own])

    def _on_the_data_sheet(self, names: tuple[str, str], shapes: list[Any]) -> tuple[list[Spot], Spot | None, Array]:
        stored = self.stored
        inputs, targets = (stored.columns_of(name, shape[1]) for name, shape in zip(names, shapes, strict=True))
        table = stored.find("data_row" if "data_row" in stored.names else names[0])
        labels = inputs[0] - np.array([2, 1])
        if "data_row" in stored.names:
            labels = np.concatenate([table.columns[:1], stored.find("data_use").columns[:1]])
        rows = self._rows_under("data_table", table._replace(columns=np.concatenate([inputs, targets])))
        spots = [Spot(table.sheet, rows, columns) for columns in (inputs, targets)]
        return spots, Spot(table.sheet, rows, labels.clip(min=1)), np.isin(rows, table.rows)

    def _in_two_blocks(self, names: tuple[str, str], shapes: list[Any]) -> tuple[list[Spot], Spot | None, Array]:
        """A row that is added to one of them has its partner at the same distance from the other's top."""
        blocks = [self.stored.find(name, tuple(shape)) for name, shape in zip(names, shapes, strict=True)]
        others = [np.setdiff1d(self._rows_under(n, b), b.rows) - b.rows[0] for n, b in zip(names, blocks, strict=True)]
        added = np.union1d(*others)
        spots = [block._replace(rows=np.append(block.rows, (block.rows[0] + added).clip(min=1))) for block in blocks]
        return spots, None, np.arange(len(spots[0].rows)) < len(self.numbers)

    def _rows_under(self, name: str, table: Spot) -> Array:
        """The rows that the sheet watches, from the table's headings down to the last one in use."""
        headings, last = self.stored.names.get(f"{name}_headings"), int(table.rows[-1])
        tops = [area.top for area in self.stored.names.values() if area and area.sheet == table.sheet]
        depth = 1 if max(tops) > last else WATCHED_ROWS
        while (below := table._replace(rows=last + 1 + np.arange(depth)).read(self.cells) != "").any():
            last += 1 + int(np.flatnonzero(below.any(axis=1))[-1])
            if depth == 1:
                break
        return np.arange(min(headings.top + 1, table.rows[0]) if headings else table.rows[0], last + 1)

    def _identify(self, own: Array) -> Array:
        """A row is known by its number. A second row with the same number is a new one."""
        if not self.labels or [n for n, inside in zip(self.typed_numbers, own, strict=True) if inside] == self.numbers:
            return np.where(own, own.cumsum() - 1, ADDED)
        unseen = {number: at for at, number in enumerate(self.numbers)}
        found = np.full(len(own), ADDED)
        for line in np.argsort(~own, kind="stable").tolist():
            found[line] = unseen.pop(self.typed_numbers[line], ADDED)
        return found

    def _uses(self) -> list[str]:
        """Each line's use as typed: "train", "test", "" or, if it is none of them, the text itself."""
        words = {
            Words(language)(f"training.{use}"): use for use in ("train", "test") for language in ("en", self._language)
        }
        return [words.get(text.strip().casefold(), text.strip()) for text in map(as_text, self.typed_uses)]

    @property
    def _language(self) -> str:
        return self.spec.lang or "en"

    def unfollowed(self) -> list[WrongCell]:
        """The edits that the workbook's own training does not follow."""
        inputs = self.sides[0]
        if not self.is_whole:
            rows = f"the {len(self.numbers):,} rows that it was built with; {REBUILD}"
            return [WrongCell(inputs.name, self._table.address((0, 0)), "rows inserted, deleted or renumbered", rows)]
        faults = []
        for line in np.flatnonzero(self.built_at == ADDED)[:1].tolist():
            nothing = f"nothing, as training does not take it in; {REBUILD}"
            faults.append(WrongCell(inputs.name, inputs.spot.address((line, 0)), "an added row", nothing))
        if self.labels:
            words, train = Words(self._language), set(self.train)
            for line, at in enumerate(self.built_at.tolist()):
                built, typed = words("training.train" if at in train else "training.test"), self.typed_uses[line]
                if at != ADDED and as_text(typed).casefold() != built:
                    kept = f"{built}, as training keeps the split that it was built with; {REBUILD}"
                    faults.append(WrongCell("data_use", self.labels.address((line, 1)), as_text(typed), kept))
                    break
        return faults

    def marked_for_training(self) -> Array:
        """Among the rows as trained, those that the sheet fits its scaling to."""
        word, own = Words(self._language)("training.train"), self.built_at != ADDED
        return np.flatnonzero(np.array([as_text(use).casefold() == word for use in self.typed_uses])[own])

    def fill_as_trained(self, data: DataSpec) -> Array:
        """The rows that the workbook trains on, in the sheet's order. Returns the test rows in their order as built."""
        if not self.is_whole:
            raise XlnnError(f"{self.stored.path}: {self.unfollowed()[0]}.")
        lines = np.flatnonzero(self.built_at != ADDED)
        now_at = np.argsort(self.built_at[lines])
        # Where X is the table itself, every step takes the rows in the sheet's order.
        train = list(range(len(lines))) if self.sides[0].name == "X" else now_at[self.train].tolist()
        self._fill(data, lines, [self.numbers[at] for at in self.built_at[lines]], train)
        return np.delete(now_at, self.train)

    def fill_as_typed(self, data: DataSpec) -> list[int]:
        """The rows as they stand, in their order as built. Returns the numbers of those that have left training."""
        lines = np.argsort(np.where(self.built_at == ADDED, len(self.numbers), self.built_at), kind="stable")
        turn, uses = {at: place for place, at in enumerate(self.train)}, self._uses()
        numbers: dict[int, None] = {}
        staying, joining, leaving, spare = {}, [], [], max(self.numbers)
        for position, line in enumerate(lines.tolist()):
            at, typed = int(self.built_at[line]), self.typed_numbers[line]
            if self.labels and (uses[line] not in ("train", "test", "") or not (typed == "" or is_number(typed))):
                bad_use = uses[line] not in ("train", "test", "")
                name, value, wanted = ("Use", uses[line], "train or test") if bad_use else ("Row", typed, "a number")
                raise self.stored.unusable(name, self.labels, (line, int(bad_use)), value, wanted)
            number = self.numbers[at] if at != ADDED else int(typed or 0)
            if at == ADDED and (number <= 0 or number in numbers):
                number = spare + 1
            numbers[number], spare = None, max(spare, number)
            if uses[line] == "test" or (not uses[line] and at != ADDED and at not in turn):
                leaving += [number] * (at in turn)
            elif at in turn:
                staying[turn[at]] = position
            else:
                joining.append(position)
        train = [staying[place] for place in sorted(staying)]
        train = _interleaved(train, joining) if data.inputs else train + joining
        if not train:
            raise XlnnError(f"{self.stored.path} has no row left to train on. Type train in the Use column of some.")
        self._fill(data, lines, list(numbers), train)
        return sorted(leaving)

    def _fill(self, data: DataSpec, lines: Array, numbers: list[int], train: list[int]) -> None:
        inputs, targets = ([self._column(side, at, lines) for at in range(len(side.columns))] for side in self.sides)
        data.train_rows = [at + 1 for at in train]
        if not data.inputs:
            data.X, data.Y = np.transpose(inputs), np.transpose(targets)
            return
        data.row_numbers = numbers
        for column, values in zip(data.inputs + data.targets, inputs + targets, strict=True):
            column.values = values

    def _column(self, side: Side, at: int, lines: Array) -> list[Any]:
        """A row that has been added is read as the Predict sheet reads one."""
        column, values = side.columns[at], side.values[lines, at].tolist()
        labels = {as_text(label): label for label in column.categories or ()}
        may_be_blank = side is self.sides[0] and bool(self.spec.data.inputs)
        is_added = (self.built_at[lines] == ADDED).tolist()
        for row, value in enumerate(values):
            if not labels and is_number(value):
                values[row] = float(value)
            elif labels and as_text(value) in labels:
                values[row] = labels[as_text(value)]
            elif is_added[row] and (label := category_of(value, column.categories or ())) is not None:
                values[row] = label
            elif may_be_blank and (value == "" or (is_added[row] and is_missing(value, not labels))):
                values[row] = ""
            else:
                wanted = "one of its categories" if labels else "a number"
                name = f"“{column.name}”" if self.spec.data.inputs else side.name
                error = self.stored.unusable(name, side.spot, (int(lines[row]), at), value, wanted)
                raise XlnnError(f"{error} If that row is not data, clear it.") if is_added[row] else error
        self._refuse_totals(side, at, lines[is_added])
        return values

    def _refuse_totals(self, side: Side, at: int, added: Array) -> None:
        spot = Spot(side.spot.sheet, side.spot.rows[added], side.spot.columns[at : at + 1])
        if added.size and (formulas := self.stored.has_formula(spot)).any():
            raise XlnnError(
                f"{self.stored.path}: {spot.address((int(formulas.argmax()), 0))} under the data holds a formula. "
                "If that row is a total, move it away. If it is data, paste it as values."
            )


def _shapes(stored: Stored) -> list[Any]:
    shapes = stored.description.get("shapes")
    if np.shape(np.array(shapes, dtype=object)) != (2, 2) or any(
        type(n) is not int or n < 1 for s in shapes or () for n in s
    ):
        raise stored.damaged()
    return list(shapes or ())


def _interleaved(rows: list[int], others: list[int]) -> list[int]:
    """The others spread evenly among the rows, so that no batch is all newcomers."""
    progress = [(at + 0.5) / len(group) for group in (rows, others) for at in range(len(group))]
    return np.array(rows + others, dtype=int)[np.argsort(progress, kind="stable")].tolist()
