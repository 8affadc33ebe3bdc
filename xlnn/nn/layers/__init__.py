"""The kinds of layer, a file each. A new file here is found by itself."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from xlnn.nn.layer import Layer


@cache
def layer_types() -> dict[str, type[Layer]]:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {str(kind.__struct_config__.tag or "dense"): kind for kind in Layer.__subclasses__()}
