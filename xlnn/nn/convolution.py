"""The three correlations of one convolution, with the padded, spread and flipped matrices that they read."""

from dataclasses import replace

import numpy as np

from xlnn import limits
from xlnn.expr.fold import Fold
from xlnn.expr.node import Array, Block, Expr, Shape, lift
from xlnn.expr.pieces import NOWHERE, picked
from xlnn.expr.primitives import spelled
from xlnn.nn.correlation import Correlation
from xlnn.nn.shapes import IMAGE, batch_fold, with_channels
from xlnn.nn.tape import Tape
from xlnn.nn.windows import Maps, image_cells, laid

MOST_WINDOWS = 48  # in one formula
MOST_PRODUCTS = 64  # in one formula. A larger kernel is slid over grids, even where no one reads them


def kernel_fold(sizes: tuple[int, ...]) -> Fold:
    """Each kernel lies as the window that it meets, and the filters are side by side."""
    if len(sizes) == 1 + IMAGE:
        return Fold(("filter", "channel", "row", "column"), sizes, ("channel", "row"), ("filter", "column"))
    return Fold(("filter", "channel", "position"), sizes, ("position",), ("filter", "channel"))


class Convolution:
    def __init__(self, tape: Tape, stride: Shape, margins: tuple[Shape, Shape]) -> None:
        self.tape, self.stride, self.margins = tape, stride, margins
        w = tape.parameters["W"]
        assert w.look.fold
        self.kernel_fold, self.kernels = w.look.fold, Maps(w, image_cells(w.look.fold))
        self.size = self.kernels.cells.shape[2:]
        self.may_be_quizzed = tape.may_be_quizzed and max(self.kernels.cells.shape[:2]) <= MOST_WINDOWS
        self.on_grids = tape.order == "sample" or self.size[0] * self.size[1] > MOST_PRODUCTS
        cells = np.pad(image_cells(tape.input_fold), ((0, 0), (0, 0), *margins), constant_values=NOWHERE)
        self.images = self._arranged("padded", tape.x, cells, "pad({0})" if any(map(any, margins)) else "")

    def _arranged(self, name: str, source: Expr, cells: Array, equation: str) -> Maps:
        """The source's cells as maps. They have cells of their own, as each formula reads many windows of them."""
        tape, (samples, count, *sizes) = self.tape, cells.shape
        shape = with_channels(count, tuple(sizes[: len(tape.stage.inputs) - 1]))
        fold = batch_fold(samples, shape, "sample" if self.on_grids else "position")
        numbers = laid(cells, image_cells(fold), fold.shape)
        if (block := picked(source, numbers)) is not source:
            assert isinstance(source, Block)
            symbol = None if equation else source.symbol
            block = tape.helper(name, picked(source, numbers, equation), symbol, fold, caption=f"layers.{name}")
        assert isinstance(block, Block)
        tape.record.kept.add(block)
        return Maps(block, image_cells(fold))

    def _taps(self, sizes: tuple[int, ...]) -> Fold:
        """Kernels as the products by position need them."""
        return Fold(("filter", "channel", "row", "column"), sizes, ("row", "column", "channel"), ("filter",))

    def _slid(
        self, images: Maps, kernels: Maps, stride: Shape, fold: Fold, equation: str, bias: Block | None = None
    ) -> Expr:
        role = self.tape.record.role
        if self.on_grids:
            return self._on_grids(
                f"slid_{role}", Correlation(images, kernels, stride, image_cells(fold), fold.shape), equation, bias
            )
        taps = self._taps(kernels.cells.shape)
        rearranged = picked(kernels.matrix, taps.matrix(kernels.cells))
        block = self.tape.helper(f"taps_{role}", rearranged, "W")
        return Correlation(images, Maps(block, taps.cells), stride, image_cells(fold), fold.shape).by_position(
            equation, bias
        )

    def _on_grids(self, name: str, correlation: Correlation, equation: str, bias: Block | None = None) -> Expr:
        """A formula has a window for each channel, filter or sample. Many of those are added up in parts."""
        count, fix = correlation.window_count, "Use fewer filters or channels, or a smaller --batch-size."
        limits.require(count * correlation.cells.size, limits.CONVOLUTION_WINDOWS, f"windows in {self.tape.stage}", fix)
        if count <= MOST_WINDOWS:
            return correlation.on_grids(equation, bias)
        parts = []
        for number, start in enumerate(range(0, count, MOST_WINDOWS), 1):
            part = correlation.within(slice(start, start + MOST_WINDOWS)).on_grids("", None if start else bias)
            parts.append(
                self.tape.helper(f"{name}_part{number}", part, f"Σ^[({number})]", caption="layers.partial_sum")
            )
        shown = [correlation.images.matrix, correlation.kernels.matrix, *[bias] * bool(bias)]
        shifted = equation.replace("{2", "{3").replace("{1", "{2").replace("{0", "{1")  # the sum itself comes first
        return spelled(self.tape.sum(name, parts), shifted, *filter(None, shown))

    def _flipped(self) -> Expr:
        cells = self.kernels.cells
        return picked(self.kernels.matrix, laid(cells[..., ::-1, ::-1], cells, self.kernel_fold.shape), "flip({0})")

    def sums(self, bias: Block | None, flipped: bool = False) -> Expr:
        kernels = self.kernels._replace(matrix=self._flipped()) if flipped else self.kernels
        equation = "{0:^} ⋆ {1:^}" + " + {2}" * bool(bias)
        return self._slid(self.images, kernels, self.stride, self.tape.output_fold, equation, bias)

    def dilated(self, delta: Block) -> Maps:
        """∂J/∂Z with each cell at the corner of its window, so that both gradients slide with no stride."""
        cells, (down, across) = image_cells(self.tape.output_fold), self.stride
        samples, filters, rows, columns = cells.shape
        spread = np.full((samples, filters, (rows - 1) * down + 1, (columns - 1) * across + 1), NOWHERE)
        spread[..., ::down, ::across] = cells
        return self._arranged("dilated", delta, spread, "dilate({0})" * (spread.size > cells.size))

    def kernel_gradient(self, dilated: Maps) -> Expr:
        fold = self.kernel_fold if self.on_grids else self._taps(self.kernels.cells.shape)
        correlation = Correlation(
            self.images.swapped, dilated.swapped, (1, 1), image_cells(fold).swapaxes(0, 1), fold.shape
        )
        equation = "Σ_[n] " * (self.tape.samples > 1) + "{0:^} ⋆ {1:^}"
        if self.on_grids:
            return self._on_grids("G_slid", correlation, equation)
        # A formula has a product for each row of an image, so a tall one is added up in parts.
        rows = dilated.cells.shape[2]
        most = MOST_WINDOWS if len(self.tape.stage.inputs) == IMAGE else rows
        parts = [correlation.of_rows(top, top + most).over_positions(equation) for top in range(0, rows, most)]
        if parts[1:]:
            parts = [self.tape.helper(f"G_taps_part{i}", part, f"Σ^[({i})]") for i, part in enumerate(parts, 1)]
        block = self.tape.helper("G_taps", self.tape.sum("G_taps", parts), "G")
        return picked(block, laid(fold.cells, self.kernels.cells, self.kernel_fold.shape))

    def input_gradient(self, dilated: Maps) -> Expr:
        tape, fold = self.tape, self.tape.input_fold
        if not tape.needs_input_gradient:
            return lift(np.broadcast_to(0.0, fold.shape))  # nothing reads it
        # Pad it all round for every kernel that meets a cell of the input, less the input's own padding.
        (top, _), (left, _), (rows, columns) = *self.margins, image_cells(fold).shape[2:]
        high, wide = self.size
        room = ((0, 0), (0, 0), (high - 1, top + rows), (wide - 1, left + columns))
        cells = np.pad(dilated.cells, room, constant_values=NOWHERE)
        cells = cells[..., top : top + rows + high - 1, left : left + columns + wide - 1]
        framed = self._arranged("framed", dilated.matrix, cells, "pad({0})")
        kernels = Maps(self.kernels.matrix, self.kernels.cells[..., ::-1, ::-1]).swapped
        if self.on_grids:
            kernels = self._for_grids("flipped", kernels, "flip({0})")
        g_in = tape.to_input(self._slid(framed, kernels, (1, 1), fold, "{0:^} ⋆ {1:^}"))
        if self.may_be_quizzed:
            unflipped = self._for_grids("", self.kernels.swapped, "")
            tape.mistake(g_in, "layers.mistake_unflipped", self._slid(framed, unflipped, (1, 1), fold, ""))
        return g_in

    def _for_grids(self, name: str, kernels: Maps, equation: str) -> Maps:
        """Kernels from the output's channels to the input's. With no name, they get no block."""
        fold = self.kernel_fold
        if len(fold.sizes) <= IMAGE:  # each kernel has a column for each channel that it meets
            fold = replace(fold, across=fold.across[::-1])
        cells = image_cells(fold).swapaxes(0, 1)
        matrix = picked(kernels.matrix, laid(kernels.cells, cells, fold.shape), equation)
        return Maps(self.tape.helper(name, matrix, fold=fold, caption="layers.flipped") if name else matrix, cells)
