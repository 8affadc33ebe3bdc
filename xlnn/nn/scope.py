"""Naming the matrices of one computation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from xlnn.expr.look import PLAIN, Look, Tile
from xlnn.expr.node import Block, Expr


@dataclass(frozen=True)
class Scope:
    """Turns expressions into blocks and keeps them in order. Each sheet has its own, so one set of rules serves all."""

    prefix: str = ""  # "run" makes Z_1 into run_Z_1
    public: bool = False
    suffix: str = ""  # "_new" makes Z_1 into Z_1_new
    mark: str = ""  # a superscript on each symbol
    tile: Tile | None = None  # in place of each block's own. With "array" it is laid out for speed, not for reading
    roles: Mapping[str, str] = field(default_factory=dict)  # {"given": "carried"} shows the inputs as not for editing
    guard: Callable[[Expr], Expr] = lambda expr: expr  # wraps each formula
    blocks: list[Block] = field(default_factory=list)

    @property
    def is_compact(self) -> bool:
        return self.tile == "array"

    def add(self, name: str, expr: Expr, symbol: str = "", look: Look = PLAIN) -> Block:
        symbol = f"{symbol}^[{self.mark}]" if self.mark else symbol
        look = look._replace(role=self.roles.get(look.role, look.role), tile=self.tile or look.tile)
        self.blocks.append(Block(name + self.suffix, self.guard(expr), symbol, look, self.prefix, self.public))
        return self.blocks[-1]
