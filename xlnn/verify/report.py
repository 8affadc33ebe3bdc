"""What a check found."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class WrongCell:
    block: str
    address: str
    found: float | str
    expected: float | str
    lost_formula: bool = False

    @property
    def difference(self) -> str:
        found, expected = (f"{v:.15g}" if isinstance(v, float) else v or "nothing" for v in (self.found, self.expected))
        return f"found {found}, expected {expected}"

    def __str__(self) -> str:
        lost = "the cell has lost its formula; " if self.lost_formula else ""
        return f"{self.block} at {self.address}: {lost}{self.difference}"


@dataclass(frozen=True)
class Report:
    engine: str
    blocks: int
    cells: int
    wrong: list[WrongCell] = field(default_factory=list)  # the first of each wrong block, earliest block first
    diverged: bool = False  # the numbers overflow, so the cells that follow from them hold errors

    @property
    def ok(self) -> bool:
        return not self.wrong

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}
