"""The rules of marking, as expressions. A practice sheet holds them as formulas, and `grade` works them out in NumPy.

Errors carry forward, so that one slip costs once.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from xlnn.classroom.exercise import DECIMALS, EXACT, agrees, as_printed, shows_no_work, tolerance, usual_mistakes
from xlnn.classroom.typed import as_meant, number_in
from xlnn.expr.node import Block, Expr, Stack, Tile, in_order, lift, operands, rewrite
from xlnn.expr.primitives import absolute, added, count_filled, count_numbers, equal, if_error, squares, total, where
from xlnn.nn.step import Step

NEGLIGIBLE = 0.02  # a number so small leaves no real sum to do


class Marks:
    def __init__(
        self, step: Step, typed: Mapping[Block, Block], decimals: int | None, place: Callable[[Block], Block]
    ) -> None:
        """`typed` has the student's cells for each block of the solution. `place` gives a working its cells."""
        self.step, self.typed, self.decimals, self._place = step, typed, decimals, place
        self.within = tolerance(decimals)
        self.answers: dict[Block, Block] = {}  # as numbers, with "" where there is none
        self.wrong_cells: dict[Block, Block] = {}
        self.right: dict[Block, Block] = {}  # it agrees with the solution
        self.fits: dict[Block, Block] = {}  # it is right, or it follows from the student's earlier answers
        self._complete: dict[Block, Block] = {}
        self._follows: dict[Block, Block] = {}
        self._own: dict[Expr, Block] = {}  # the student's matrices. One that is not filled in follows from the rest
        self._unrounded: dict[Expr, Block] = {}  # the same, as a calculator would carry them on from a slip
        for block in step.computed:
            self._mark(block)
        self.invented = {block: self._named("invented", block, self._is_invented(block)) for block in self._starts()}
        self.any_invented = place(Block("invented", added([*self.invented.values()]) > 0))
        self.earned = self._up_to_half_if_invented()
        self.score = place(Block("score", added([*self.earned.values()]), public=True))

    def _named(self, kind: str, block: Block, expr: Expr, tile: Tile = "cell") -> Block:
        return self._place(Block(f"{kind}_{block.name}", expr, tile="array" if expr.size == 1 else tile))

    def _on_own(self, expr: Expr) -> Expr:
        return rewrite(expr, self._own.get)

    def _mark(self, block: Block) -> None:
        def named(kind: str, expr: Expr, tile: Tile = "cell") -> Block:
            return self._named(kind, block, expr, tile)

        is_first = not self._own
        follows = self._follows[block] = block if is_first else named("follows", self._on_own(block.expr), block.tile)
        unrounded = block if is_first else named("unrounded", rewrite(block.expr, self._unrounded.get), block.tile)
        if block not in self.typed:
            self._own[block], self._unrounded[block] = follows, unrounded
            return
        carried = list(dict.fromkeys([follows, unrounded]))
        if (printed := as_printed(block)) is not block.expr:
            carried.append(named("printed", self._on_own(printed), block.tile))

        number = named("number", number_in(self.typed[block]))
        answer = self.answers[block] = named("answer", as_meant(number, follows, self.decimals))
        complete = self._complete[block] = named("complete", equal(count_numbers(answer), block.size))
        # After a slip, even an exact problem may have to be rounded.
        loosely = tolerance(self.decimals or DECIMALS)
        matches = [if_error(absolute(answer - block) <= self.within, 0)] + [
            if_error((absolute(answer - other) <= loosely) * (absolute(other - block) > EXACT / 10), 0)
            for other in carried
            if other is not block
        ]
        wrong = self.wrong_cells[block] = named("wrong", equal(added(matches), 0))
        fits = self.fits[block] = named(
            "fits", equal(total(wrong), 0) * (1 - shows_no_work(self.step, answer, self.within))
        )
        self.right[block] = named("right", fits * agrees(answer, block, self.within))
        self._own[block] = named("own", where(complete, answer, follows))
        self._unrounded[block] = named("carried", where(complete * (1 - fits), answer, unrounded))

    def mistakes(self, block: Block) -> Iterator[tuple[Expr, str]]:
        """What may be wrong with a block: each condition with the key of its text, the most telling first."""
        yield equal(count_filled(self.typed[block]), 0), "grades.blank"
        yield 1 - self._complete[block], "quiz.unfinished"
        yield shows_no_work(self.step, self.answers[block], self.within), "grades.no_work"
        yield from self._usual_mistakes(block)

    def _usual_mistakes(self, block: Block) -> Iterator[tuple[Expr, str]]:
        for name, wrong in usual_mistakes(self.step, block):
            yield agrees(self.answers[block], self._on_own(wrong), self.within), f"quiz.mistake_{name}"

    def _starts(self) -> list[Block]:
        """The blocks that most of the work rests on."""
        under = [set(in_order([block])) for block in self.typed]
        return [block for block in self.typed if 2 * sum(block in nodes for nodes in under) > len(under)]

    def _is_invented(self, block: Block) -> Expr:
        """Whether it is unrelated to what it should be, and leaves little to do. An honest slip is one or the other."""
        answer, expected = self.answers[block], self._follows[block]
        is_matrix = min(block.shape) > 1  # in a single row or column, one misread number changes every cell
        near = partial(agrees, within=block.size * self.within)
        related = [
            2 * total(self.wrong_cells[block]) <= block.size,
            *(holds for holds, _ in self._usual_mistakes(block)),
            near(absolute(total(answer)), absolute(total(expected)))
            * near(squares(answer), squares(expected)),  # misplaced
            agrees(answer - expected, answer[0, :] - expected[0, :], 2 * self.within)
            if is_matrix
            else lift(0),  # shifted
        ]

        def fewer_to_do(own: Expr, solution: Expr, most: int) -> Expr:
            left, usual = (total(where(absolute(cells) > NEGLIGIBLE, 1, 0)) for cells in (own, solution))
            return if_error((left <= most) * (left < usual), 0)

        most = block.size // 3
        next_blocks = [other for other in self.typed if other.shape == block.shape and block in operands(other.expr)]
        pairs = [(answer, block), *((self._follows[other], other) for other in next_blocks)]
        idle = [fewer_to_do(own, solution, most if is_matrix else 0) for own, solution in pairs]  # mostly zeros
        corners = [(0, 0), (block.shape[0] - 1, block.shape[1] - 1)] if block.size > 3 else []
        idle += [fewer_to_do(answer - answer[at], block - block[at], most) for at in corners]  # mostly one number
        return (
            self._complete[block] * (1 - self.fits[block]) * if_error(equal(added(related), 0) * (added(idle) > 0), 0)
        )

    def _up_to_half_if_invented(self) -> dict[Block, Block]:
        """Right answers always count. Those that only follow count in their order, while there is room."""
        only_follows = self._place(Block("only_follows", Stack([self.fits[b] - self.right[b] for b in self.typed], 0)))
        room = self._place(Block("room", len(self.typed) // 2 - added([*self.right.values()])))
        return {
            block: self._named(
                "earned",
                block,
                where(
                    self.any_invented * (total(only_follows[: at + 1, :]) > room), self.right[block], self.fits[block]
                ),
            )
            for at, block in enumerate(self.typed)
        }
