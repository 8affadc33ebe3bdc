"""Sliding kernels over images, without flipping them. A convolution and both its gradients are this one operation.

It has two spellings. On grids, each cell is a SUMPRODUCT of a window and a kernel. Where the batch lies by position,
one formula fills a run of positions for all the samples and filters, with an MMULT for each cell of the kernel.
"""

from collections.abc import Callable, Iterator

import numpy as np

from xlnn.expr.node import Array, Expr, Piece, Shape
from xlnn.expr.pieces import Read, in_pieces, moving, run_starts, windowed
from xlnn.expr.primitives import added, sum_of_products
from xlnn.nn.windows import Maps, laid, windows


class Correlation:
    """result[n, f, i, j] = Σ over c of the window of images[n, c] at (i, j) × stride, times kernels[f, c]."""

    def __init__(self, images: Maps, kernels: Maps, stride: Shape, cells: Array, shape: Shape) -> None:
        """`cells` are those of the result, which has the given shape. It may take fewer windows than would fit."""
        self.images, self.kernels, self.stride, self.cells, self.shape = images, kernels, stride, cells, shape
        self.size = (kernels.cells.shape[2], kernels.cells.shape[3])
        # In a sequence the channels are neighbouring columns, so one window on a grid takes them all.
        is_one_window = self.size[1] == 1 and _are_neighbours(images) and _are_neighbours(kernels)
        self.window_count = 1 if is_one_window else images.cells.shape[1]

    def within(self, channels: slice) -> "Correlation":
        """The share of some channels."""
        images, kernels = (maps._replace(cells=maps.cells[:, channels]) for maps in (self.images, self.kernels))
        return Correlation(images, kernels, self.stride, self.cells, self.shape)

    def of_rows(self, top: int, end: int) -> "Correlation":
        """The share of some rows of the kernels."""
        images = self.images._replace(cells=self.images.cells[:, :, top:])
        return Correlation(
            images, self.kernels._replace(cells=self.kernels.cells[:, :, top:end]), self.stride, self.cells, self.shape
        )

    def _windows(self, maps: Array) -> Array:
        return windows(maps, self.size, self.stride)[:, :, : self.cells.shape[2], : self.cells.shape[3]]

    def _compute(self, images: Array, kernels: Array, bias: Array | None = None) -> Array:
        under = self._windows(images.ravel()[self.images.cells])
        sums = np.tensordot(under, kernels.ravel()[self.kernels.cells], ((1, 4, 5), (1, 2, 3)))
        return laid(np.moveaxis(sums if bias is None else sums + bias.ravel(), -1, 1), self.cells, self.shape)

    def on_grids(self, equation: str, bias: Expr | None = None) -> Expr:
        images, kernels, count = self.images, self.kernels, self.window_count
        corners = self._windows(images.cells)[..., 0, 0]
        window = (self.size[0], self.size[1] * images.cells.shape[1] // count)

        def read(matrix: Expr, firsts: Array, size: Shape) -> Read:
            return Read(matrix, laid(firsts, self.cells, self.shape), size)

        reads = [read(images.matrix, corners[:, [c]], window) for c in range(count)]
        reads += [read(kernels.matrix, kernels.cells[None, :, c, :1, :1], window) for c in range(count)]
        reads += [read(bias, np.arange(bias.size)[:, None, None], (1, 1))] if bias else []

        def rule(*parts: Expr) -> Expr:
            return added([*map(sum_of_products, parts[:count], parts[count : 2 * count]), *parts[2 * count :]])

        return windowed(rule, self._compute, equation, reads)

    def by_position(self, equation: str, bias: Expr | None = None) -> Expr:
        """The kernels have a row for each of their cells and channels, and a column for each filter."""
        channels = self.images.matrix.shape[1]

        def pieces(images: Expr, kernels: Expr, *bias: Expr) -> Iterator[Piece]:
            under = self._windows(self.images.cells[:, :1] // channels)[:, 0].transpose(1, 2, 0, 3, 4)
            rows = under.reshape(self.shape[0], -1)  # that each row of the result reads
            tops = run_starts((np.diff(rows, axis=0) == 1).all(axis=1))
            heights = np.diff(tops, append=len(rows))
            for height in set(heights.tolist()):
                alike = tops[heights == height]
                terms = [
                    moving(images, firsts, 0, (height, channels)) @ kernels[i * channels : (i + 1) * channels, :]
                    for i, firsts in enumerate(rows[alike].T)
                ]
                yield Piece(alike, 0, added([*terms, *bias]))

        return self._in_pieces(pieces, equation, *[bias] if bias else [])

    def over_positions(self, equation: str) -> Expr:
        """For a kernel's gradient, where the images are swapped, and the kernels are ∂J/∂Z and as long as a batch."""
        channels, filters = self.images.matrix.shape[1], self.shape[1]

        def pieces(images: Expr, deltas: Expr) -> Iterator[Piece]:
            under = self._windows(self.images.cells[:1] // channels)[0].transpose(1, 2, 3, 4, 0)
            rows = under.reshape(self.shape[0] // channels, -1)  # for each cell of the kernel, beside each of ∂J/∂Z
            tops = run_starts(np.diff(rows[0]) == 1).tolist()
            first = int(self.kernels.cells.min()) // filters
            terms = [
                moving(images, rows[:, top], 0, (end - top, channels)).T @ deltas[first + top : first + end, :]
                for top, end in zip(tops, [*tops[1:], rows.shape[1]], strict=True)
            ]
            yield Piece(np.arange(len(rows)) * channels, 0, added(terms))

        return self._in_pieces(pieces, equation)

    def _in_pieces(self, pieces: Callable[..., Iterator[Piece]], equation: str, *more: Expr) -> Expr:
        return in_pieces(self.shape, self._compute, pieces, equation, self.images.matrix, self.kernels.matrix, *more)


def _are_neighbours(maps: Maps) -> bool:
    """Whether its channels are columns side by side."""
    return bool((np.diff(maps.cells[0, :, 0, 0] % maps.matrix.shape[1]) == 1).all())
