"""The kinds of layer, a file each. A new file here is found by itself."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from xlnn.nn.layer import Layer


@cache
def layer_types() -> dict[str, type[Layer]]:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return dict(sorted((str(kind.__struct_config__.tag or "dense"), kind) for kind in _leaves(Layer)))


def _leaves(kind: type[Layer]) -> list[type[Layer]]:
    """A class that has subclasses only holds what they share."""
    return [leaf for subclass in kind.__subclasses__() for leaf in _leaves(subclass)] or [kind]
