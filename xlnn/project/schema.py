"""The network file: its keys, and reading one. None means that the default applies."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, field

from xlnn import limits
from xlnn.decoding import decode
from xlnn.errors import XlnnError, suggest
from xlnn.language import Language
from xlnn.resources import TEMPLATES

Count = Annotated[int, Meta(ge=1)]
Natural = Annotated[int, Meta(ge=0)]
Cell = float | str  # "" is a missing value
Task = Literal["classification", "regression"]
Decimal = Literal["point", "comma"]
Bias = Literal["trained", "fixed", "none"]


class Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    pass


class ColumnSpec(Record):
    name: str
    categories: list[Cell] | None = None
    centre: float | None = None
    scale: float | None = None
    fill: list[float] | None = None
    values: list[Cell] = []

    @property
    def width(self) -> int:
        return len(self.categories) if self.categories else 1


class DataSpec(Record):
    X: Any = None
    Y: Any = None
    file: Any = None  # from Python, also a data frame or an array
    sheet: str | int | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    target: Any = None
    features: list[str | int] | None = None
    task: Task | None = None
    test_fraction: Annotated[float, Meta(ge=0, le=0.9)] | None = None
    # A table that is held in the network file itself, as `xlnn export` writes it
    row_numbers: list[int] | None = None
    train_rows: list[Count] | None = None
    notes: list[tuple[str, dict[str, str | int]]] = []
    inputs: list[ColumnSpec] = []
    targets: list[ColumnSpec] = []


class LayerSpec(Record):
    units: Count | None = None
    activation: str | None = None
    negative_slope: float | None = None
    bias: Bias | None = None
    W: Any = None
    b: Any = None
    state: dict[Literal["m", "v", "m_b", "v_b"], Any] = {}


class TrainingSpec(Record):
    loss: str | None = None
    reduction: Literal["sum", "mean"] | None = None
    optimizer: str | None = None
    lr: float | None = None
    steps: Count | None = None
    epochs: Count | None = None
    batch_size: Count | None = None
    seed: Natural | None = None
    weight_decay: float | None = None
    relu_slope_at_zero: Annotated[float, Meta(ge=0, le=1)] | None = None
    momentum: float | None = None
    alpha: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    epsilon: float | None = None
    live_cells: Count | None = None
    # Where an earlier run stopped
    steps_done: Annotated[int, Meta(ge=0, le=10**12)] = 0
    next_row: Natural = 0
    earlier_losses: list[Annotated[list[float], Meta(min_length=2, max_length=3)]] = []


class QuizSpec(Record):
    name_column: list[str | int] | str | int = []
    id_column: str | int | None = None


class Spec(Record):
    format: Literal[1] | None = None
    title: Annotated[str, Meta(max_length=200)] = ""
    lang: Language | None = None
    layout: Literal["page", "sheets"] | None = None
    data: DataSpec = field(default_factory=DataSpec)
    layers: list[LayerSpec] = []
    training: TrainingSpec = field(default_factory=TrainingSpec)
    quiz: QuizSpec | None = None


_TABLES: dict[str, type[Record]] = {
    "": Spec,
    "data": DataSpec,
    "layers": LayerSpec,
    "training": TrainingSpec,
    "quiz": QuizSpec,
    "inputs": ColumnSpec,
    "targets": ColumnSpec,
}
_TYPE_WORDS = {"int": "a whole number", "float": "a number", "str": "text", "array": "a list", "object": "a table"}

T = TypeVar("T", bound=Record)


def read_spec(path: Path, encoding: str | None = None) -> Spec:
    """`encoding` is for a file that is not Unicode. One that is needs none, though its table may."""
    try:
        limits.require(path.stat().st_size, limits.NETWORK_FILE_BYTES, f"bytes in {path}", "Use a data file.")
        data = path.read_bytes()
    except OSError as error:
        raise XlnnError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    text = decode(data, path)
    if encoding and not text.encoding.startswith("UTF"):
        text = decode(data, path, encoding)
    spec = parse_spec(text.content, path)
    if text.encoding != "UTF-8":
        spec.data.notes.append(("data.network_encoding", {"encoding": text.encoding}))
    return spec


def parse_spec(text: str, path: Path) -> Spec:
    """A data file that it names is looked for beside it, or with "xlnn:" before its name, among xlnn's own."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise XlnnError(f"{path} is not valid TOML: {error}.") from error
    spec = validated(document, Spec, str(path))
    if isinstance(name := spec.data.file, str):
        if name.startswith("xlnn:"):
            spec.data.file, spec.data.encoding = TEMPLATES / "data" / Path(name[5:]).name, "utf-8"
        else:
            spec.data.file = path.parent / name
    return spec


def validated(document: Mapping[str, Any], table: type[T], source: str) -> T:
    try:
        return msgspec.convert(document, table)
    except msgspec.ValidationError as error:
        raise XlnnError(f"{source}: {_explain(str(error), table)}") from error


def _explain(message: str, root: type[Record]) -> str:
    problem, _, path = message.partition(" - at ")
    keys = re.findall(r"\w+", path)
    place = " ".join(str(int(key) + 1) if key.isdigit() else key for key in keys).replace("layers ", "layer ")
    tables = [root, *(_TABLES[key] for key in keys if key in _TABLES)]
    if unknown := re.match(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        key, table = unknown[1], tables[-1]
        homes = [name for name in ("data", "layers", "training", "quiz") if key in _TABLES[name].__struct_fields__]
        advice = f"It belongs under [{homes[0]}]." if homes else suggest(key, table.__struct_fields__)
        return f"unknown key {key!r}{f' in {place}' if place else ''}. {advice}"
    if keys == ["format"]:
        return "its format is newer than this xlnn reads. Upgrade xlnn."
    if invalid := re.match(r"Invalid enum value (.*)", problem):
        kinds = {info.name: info.type for info in msgspec.structs.fields(tables[-1])}
        choices = re.findall(r"'([\w-]+)'", str(kinds.get(keys[-1], "")))
        return f"{place} cannot be {invalid[1]}." + (f" Choose from {', '.join(choices)}." if choices else "")
    problem = re.sub(r"`(\w+)[^`]*`", lambda kind: _TYPE_WORDS.get(kind[1], kind[1]), problem)
    return f"{place or 'the file'}: {problem[0].lower()}{problem[1:]}."
