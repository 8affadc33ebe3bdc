"""Which blocks get cells where space is short. The others are printed inside the formulas that read them."""

from collections.abc import Container, Iterable

from xlnn.expr.formula import arguments_in
from xlnn.expr.node import Apply, Block, Expr, is_in_pieces, operands

MOST_TERMS = 32  # in a block that is printed inline
MOST_TERMS_IN_PIECES = 3  # likewise, if a formula may read many windows of it


def needing_cells(blocks: Iterable[Block], wanted: Container[Block]) -> list[Block]:
    """The wanted blocks, and those that are too long to inline: Z*(Z>0) doubles a formula with every layer."""
    inline: dict[Expr, int] = {}
    blocks = list(blocks)
    windowed = {
        operand for b in blocks if isinstance(b.expr, Apply) and is_in_pieces(b.expr) for operand in operands(b.expr)
    }

    def terms(expr: Expr) -> int:
        if is_in_pieces(expr):
            return MOST_TERMS + 1
        if not isinstance(expr, Apply):
            return inline.get(expr, 1) if isinstance(expr, Block) else sum(map(terms, expr.args)) or 1
        if not expr.primitive.formula:  # such as MAX, which works one cell at a time
            return MOST_TERMS + 1
        return 1 + sum(terms(expr.args[i]) for i in arguments_in(expr.primitive.formula))

    kept = []
    for block in blocks:
        most = MOST_TERMS_IN_PIECES if block in windowed else MOST_TERMS
        if block in wanted or (count := terms(block.expr)) > most:
            kept.append(block)
        else:
            inline[block] = count
    return kept
