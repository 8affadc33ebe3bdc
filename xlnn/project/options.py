"""The options of a command, laid over a template or a network file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
from msgspec.structs import replace

from xlnn.errors import XlnnError, suggest
from xlnn.files import as_path
from xlnn.language import Language, Words
from xlnn.nn.layer import Layer
from xlnn.nn.layers.dense import Bias, Dense
from xlnn.nn.matrices import matrix
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.nn.stages import every_layer, map_layers
from xlnn.project.resolve import default_layers
from xlnn.project.schema import (
    Count,
    DataSpec,
    Decimal,
    Natural,
    Record,
    Spec,
    Task,
    TrainingSpec,
    parse_spec,
    read_spec,
    validated,
)
from xlnn.resources import template_path

_TRAINING = ("loss", "reduction", "optimizer", "lr", "weight_decay", "batch_size", "seed", "live_cells")
_DATA = ("target", "features", "task", "sheet", "test_fraction")
_OF_ONE_FILE = ("encoding", "decimal")  # so they do not carry over to another table
_NETWORK = ("hidden", "activation", "output_activation", "bias", "seed")
_FIXED_BY_A_WORKBOOK = ("data", "X", "Y", *_DATA, *_OF_ONE_FILE, *_NETWORK)


class Options(Record):
    template: str | None = None
    spec: Any = None
    from_: Any = None
    data: Any = None
    X: Any = None
    Y: Any = None
    target: Any = None
    features: list[str | int] | None = None
    task: Task | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    test_fraction: float | None = None
    hidden: list[Count] | None = None
    activation: str | None = None
    output_activation: str | None = None
    bias: Bias | None = None
    loss: str | None = None
    reduction: Literal["sum", "mean"] | None = None
    optimizer: str | None = None
    lr: float | None = None
    weight_decay: float | None = None
    steps: Count | None = None
    epochs: Count | None = None
    batch_size: Count | None = None
    seed: Natural | None = None
    live_cells: Count | None = None
    layout: Literal["page", "sheets"] | None = None
    lang: Language | None = None
    title: str | None = None

    @property
    def input_files(self) -> list[Path]:
        return [
            as_path(path, "An input") for path in (self.spec, self.from_, self.data) if isinstance(path, str | Path)
        ]


def parse_options(given: dict[str, Any]) -> Options:
    """Lists may come as the command line gives them, joined by commas."""
    given = {"from_" if key == "from" else key: value for key, value in given.items() if value is not None}
    for key, value in given.items():
        if key not in Options.__struct_fields__:
            raise XlnnError(f"Unknown option {key!r}. {suggest(key, Options.__struct_fields__)}")
        if key in ("hidden", "features") and isinstance(value, str | int):
            given[key] = listed(str(value))
        elif isinstance(value, np.generic) or (key in ("hidden", "features") and hasattr(value, "tolist")):
            given[key] = value.tolist()
    if isinstance(widths := given.get("hidden"), list | tuple):
        widths = [int(width) if str(width).removeprefix("-").isdecimal() else width for width in widths]
        given["hidden"] = [] if widths in ([0], ["none"]) else widths
    options = validated(given, Options, "Options")
    if sum(source is not None for source in (options.template, options.spec, options.from_)) > 1:
        raise XlnnError("Give only one of --template, --spec and --from.")
    if options.steps and options.epochs:
        raise XlnnError("Give --steps or --epochs, not both.")
    if options.test_fraction is not None and not 0 <= options.test_fraction <= 0.9:
        raise XlnnError(f"--test-fraction is {options.test_fraction:g}, but must be from 0 to 0.9.")
    for key in _FIXED_BY_A_WORKBOOK:
        if options.from_ is not None and getattr(options, key) is not None:
            raise XlnnError(
                f"--from goes on with the workbook's own data and network. Leave out --{key.replace('_', '-')}."
            )
    return options


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def starting_spec(options: Options) -> Spec:
    if isinstance(options.spec, dict):
        return validated(options.spec, Spec, "spec")
    if options.spec is not None:
        return read_spec(as_path(options.spec, "spec"), options.encoding)
    if options.template is None and _brings_data(options):
        return Spec()
    path = template_path(options.template or "example")
    spec = parse_spec(path.read_text(encoding="utf-8"), path)
    if spec.title and options.lang:
        spec.title = Words(options.lang)(f"templates.{options.template}")
    if _brings_data(options):  # the template's weights and title were for its own data
        spec.title = ""
        if options.data is not None and spec.data.file is None:  # and its settings were for a few rows
            spec.training = TrainingSpec()
        spec.layers = [_redrawn(layer, _units(layer)) for layer in spec.layers[:-1]] + [_redrawn(spec.layers[-1], None)]
    return spec


def _brings_data(options: Options) -> bool:
    return options.data is not None or options.X is not None or options.Y is not None


def apply(options: Options, spec: Spec) -> Spec:
    """Changes the spec, and returns it."""
    if options.data is not None:
        kept = {} if options.template or spec.data.file is None else {key: getattr(spec.data, key) for key in _DATA}
        spec.data = DataSpec(file=options.data, X=options.X, Y=options.Y, **kept)
    elif _brings_data(options):
        spec.data = DataSpec(X=options.X, Y=options.Y)
    training = spec.training
    if options.optimizer and options.optimizer != training.optimizer:
        _forget_optimizer(spec, options.optimizer)
    for table, keys in ((spec, ("layout", "lang", "title")), (spec.data, _DATA + _OF_ONE_FILE), (training, _TRAINING)):
        for key in keys:
            if (value := getattr(options, key)) is not None:
                setattr(table, key, value)
    if options.steps or options.epochs:
        training.steps, training.epochs = options.steps, options.epochs
    _apply_to_layers(options, spec)
    return spec


def _forget_optimizer(spec: Spec, new: str) -> None:
    """Another optimizer starts afresh from the weights."""
    kept = OPTIMIZERS[new].constants if new in OPTIMIZERS and spec.training.optimizer is None else {}
    for key in {key for optimizer in OPTIMIZERS.values() for key in optimizer.constants} - kept.keys():
        setattr(spec.training, key, None)
    spec.training.steps_done, spec.training.earlier_losses = 0, []
    spec.layers = map_layers(spec.layers, lambda layer: replace(layer, state={}))


def _apply_to_layers(options: Options, spec: Spec) -> None:
    *hidden, output = layers = spec.layers or default_layers(inline=spec.data.X is not None)
    if options.hidden is not None and (others := [layer.type for layer in layers if not isinstance(layer, Dense)]):
        raise XlnnError(f"--hidden is for dense layers alone, and would drop the {others[0]}. Edit the network file.")
    if options.hidden is not None and options.hidden != [_units(layer) for layer in hidden]:
        model = hidden[0] if hidden else Dense(bias=cast(Dense, output).bias)
        hidden, output = [_redrawn(model, units) for units in options.hidden], _redrawn(output, _units(output))
    if options.activation:
        if not any(isinstance(layer, Dense) for layer in every_layer([*hidden, *output.inner])):
            raise XlnnError(
                "--activation is for hidden layers, and there are none. Add --hidden, or use --output-activation."
            )
        hidden = _in_dense_layers(hidden, activation=options.activation)
        if output.inner:
            output = replace(output, layers=_in_dense_layers(output.inner, activation=options.activation))
    if options.output_activation:
        if not hasattr(output, "activation"):
            raise XlnnError(f"--output-activation does not apply to a {output.type}. Add a dense layer after it.")
        output = replace(output, activation=options.output_activation)
    spec.layers = [*hidden, output]
    if options.bias:
        spec.layers = _in_dense_layers(spec.layers, bias=options.bias, **{"b": None} if options.bias == "none" else {})


def _in_dense_layers(layers: Sequence[Layer], **changes: Any) -> list[Layer]:
    return map_layers(layers, lambda layer: replace(layer, **changes) if isinstance(layer, Dense) else layer)


def _units(layer: Any) -> int | None:
    return layer.units or (None if layer.W is None else int(matrix(layer.W, "W").shape[1]))


def _redrawn(layer: Layer, units: int | None) -> Layer:
    return replace(layer, units=units, W=None, b=None, state={})
