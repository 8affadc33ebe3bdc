"""A saved workbook's rows as data: those that its formulas train on, and those that its user now asks for."""

from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.errors import XlnnError
from xlnn.expr.evaluate import as_text
from xlnn.language import Words
from xlnn.nn.network import Network
from xlnn.project.dataset import evenly_mixed
from xlnn.project.schema import ColumnSpec, DataSpec, Spec
from xlnn.saved.block_finder import first
from xlnn.saved.saved_workbook import SavedWorkbook, is_number
from xlnn.saved.table_lines import ADDED, Side, find_lines
from xlnn.saved.typed_labels import category_of, is_missing
from xlnn.xlsx.saved_values import CellReader

REBUILD = "To follow the edit, export to a .toml and build from that with --spec"


class SavedRows:
    def __init__(self, stored: SavedWorkbook, spec: Spec, network: Network, cells: CellReader) -> None:
        self.stored, self.lines = stored, find_lines(stored, network, cells, spec.data.row_numbers)
        count, words = len(self.lines.numbers), Words(spec.lang or "en")
        self.train = [i - 1 for i in spec.data.train_rows or range(1, count + 1)]
        widths = [len(side.location.columns) for side in (self.lines.inputs, self.lines.targets)]
        if max(self.train) >= count or (spec.data.inputs and widths != [len(spec.data.inputs), len(spec.data.targets)]):
            raise stored.damaged()
        self.words = {use: words(f"training.{use}") for use in ("train", "test")}
        # Each line's Use in lower case, as the sheet compares it
        typed = self.lines.labels.values[:, 1] if self.lines.labels else [""] * len(self.lines.built_at)
        self.uses = np.array([as_text(use).casefold() for use in typed], dtype=object)
        self.own = np.flatnonzero(self.lines.built_at != ADDED)
        # What has been done to the rows, if the workbook's formulas no longer find those that they were written for
        self.damage = "" if self.lines.is_whole else "inserted, deleted or renumbered"
        is_sorted = (np.diff(self.lines.built_at[self.own]) < 0).any()
        if is_sorted and stored.description["format"] == 1 and self.lines.inputs.name != "X":
            self.damage = "sorted, which a workbook from xlnn 0.1 does not follow"

    def marked_for_training(self) -> Array:
        """Among the rows as trained, those that the sheet fits its scaling to."""
        return np.flatnonzero(self.uses[self.own] == self.words["train"])

    def fill_as_trained(self, data: DataSpec) -> Array:
        """The rows that the workbook trains on, in the sheet's order. Returns the test rows in their order as built."""
        lines = self.lines
        if self.damage:
            raise XlnnError(
                f"{self.stored.path}: the table at {lines.table} has had rows {self.damage}, so its weights are wrong. "
                f"{REBUILD}."
            )
        now_at = np.argsort(lines.built_at[self.own])
        # Where X is the table itself, every step takes the rows in the sheet's order.
        train = np.arange(len(self.own)) if lines.inputs.name == "X" else now_at[self.train]
        self._fill(data, self.own, [lines.numbers[i] for i in lines.built_at[self.own]], train.tolist())
        return np.delete(now_at, self.train)

    def fill_as_typed(self, data: DataSpec) -> list[int]:
        """The rows as they stand, in their order as built. Returns the numbers of those that have left training."""
        built_at, turns = self.lines.built_at, {i: turn for turn, i in enumerate(self.train)}
        order = np.argsort(np.where(built_at == ADDED, len(self.lines.numbers), built_at), kind="stable")
        numbers, staying, joining, leaving = self._numbers(order), {}, [], []
        for position, line in enumerate(order.tolist()):
            was_at = int(built_at[line])
            if not self._is_for_training(line, by_default=was_at == ADDED or was_at in turns):
                leaving += [numbers[position]] * (was_at in turns)
            elif was_at in turns:
                staying[turns[was_at]] = position
            else:
                joining.append(position)
        train = np.array([*(staying[turn] for turn in sorted(staying)), *joining], dtype=int)
        if not train.size:
            raise XlnnError(f"{self.stored.path} has no row left to train on. Type train in the Use column of some.")
        if data.inputs:  # a table's rows are shuffled, so no batch should be all newcomers
            train = evenly_mixed(train, np.arange(train.size) < len(staying))
        self._fill(data, order, numbers, train.tolist())
        return sorted(leaving)

    def _is_for_training(self, line: int, by_default: bool) -> bool:
        use, labels = self.uses[line].strip(), self.lines.labels
        if labels and use not in ("", *self.words, *self.words.values()):
            raise self.stored.unusable("Use", labels.location, (line, 1), labels.values[line, 1], "train or test")
        return use in ("train", self.words["train"]) if use else by_default

    def _numbers(self, order: Array) -> list[int]:
        """An added row keeps the number that was typed for it, unless another row has that."""
        lines, numbers = self.lines, []
        taken, highest = set(lines.numbers), max(lines.numbers)
        for line in order.tolist():
            typed = lines.labels.values[line, 0] if lines.labels else ""
            if lines.built_at[line] != ADDED:
                number = lines.numbers[lines.built_at[line]]
            elif lines.labels and typed != "" and not is_number(typed):
                raise self._not_data(self.stored.unusable("Row", lines.labels.location, (line, 0), typed, "a number"))
            else:
                number = int(typed) if typed and int(typed) not in taken else highest + 1
            numbers.append(number)
            taken.add(number)
            highest = max(highest, number)
        return numbers

    def _fill(self, data: DataSpec, order: Array, numbers: list[int], train: list[int]) -> None:
        is_added = self.lines.built_at[order] == ADDED
        inputs, targets = (side.only(order) for side in (self.lines.inputs, self.lines.targets))
        for side in (inputs, targets):
            self._refuse_totals(side.only(is_added))
        data.train_rows = [i + 1 for i in train]
        if not data.inputs:
            data.X, data.Y = (
                np.transpose([self._column(side, i, None, is_added) for i in range(side.values.shape[1])])
                for side in (inputs, targets)
            )
            return
        data.row_numbers = numbers
        for side, columns in ((inputs, data.inputs), (targets, data.targets)):
            for i, column in enumerate(columns):
                column.values = self._column(side, i, column, is_added, may_be_blank=side is inputs)

    def _column(
        self, side: Side, i: int, column: ColumnSpec | None, is_added: Array, may_be_blank: bool = False
    ) -> list[Any]:
        """A row that has been added is read as the Predict sheet reads one."""
        categories, values = (column and column.categories) or [], side.values[:, i].tolist()
        labels = {as_text(label): label for label in categories}
        for row, value in enumerate(values):
            if not labels and is_number(value):
                values[row] = float(value)
            elif labels and as_text(value) in labels:
                values[row] = labels[as_text(value)]
            elif is_added[row] and (label := category_of(value, categories)) is not None:
                values[row] = label
            elif may_be_blank and (value == "" or (is_added[row] and is_missing(value, not labels))):
                values[row] = ""
            else:
                name = f"“{column.name}”" if column else side.name
                wanted = "one of its categories" if labels else "a number"
                error = self.stored.unusable(name, side.location, (row, i), value, wanted)
                raise self._not_data(error) if is_added[row] else error
        return values

    def _refuse_totals(self, added: Side) -> None:
        if added.values.size and (formulas := self.stored.has_formula(added.location)).any():
            address = added.location.address(first(formulas))
            raise XlnnError(
                f"{self.stored.path}: {address}, in a row that was added to the data, holds a formula. "
                "If that row is a total, move it to another sheet. If it is data, paste it as values."
            )

    @staticmethod
    def _not_data(error: XlnnError) -> XlnnError:
        return XlnnError(f"{error} If that row is not data, clear it.")
