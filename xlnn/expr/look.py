"""How a block is shown. Nothing here changes its value."""

from typing import Literal, NamedTuple

Tile = Literal["array", "row", "cell"]  # how much of a block one formula fills


class Look(NamedTuple):
    role: str = "working"  # which gives it its colour: given, carried, constant, forward, backward, update or working
    caption: str = ""  # the key of its text
    axes: tuple[str, str] = ("", "")  # patterns for the labels of its rows and columns, such as "x_[{}]"
    tile: Tile = "array"  # at most: a function such as INDEX forces a smaller one
    gradient_of: str = ""  # a symbol, for a caption such as ∂J/∂Z
    zero_is_off: bool = False  # a 0 in it is a unit that is off
    unrounded: bool = False  # it is shown as it is, and not to a set number of decimals
    guards_overflow: bool = False  # only a computer needs it, so a student is not asked for it


PLAIN, GIVEN, CARRIED, CONSTANT, BY_CELL = Look(), Look("given"), Look("carried"), Look("constant"), Look(tile="cell")
