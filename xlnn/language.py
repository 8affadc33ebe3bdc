"""The texts of every sheet, read from templates/languages/LANGUAGE/TOPIC.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

from xlnn.resources import TEMPLATES

Language = Literal["en", "ja", "zh-TW"]
LANGUAGES = get_args(Language)
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@cache
def _texts(language: str, topic: str) -> dict[str, str]:
    return tomllib.loads((TEMPLATES / "languages" / language / f"{topic}.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Words:
    """Looks up "topic.name" in one language."""

    language: str = "en"

    def has(self, key: str) -> bool:
        topic, name = key.split(".")
        return name in _texts(self.language, topic)

    def pattern(self, key: str) -> str:
        topic, name = key.split(".")
        return _texts(self.language, topic)[name]

    def __call__(self, key: str, /, **fields: object) -> str:
        return self.pattern(key).format(**fields)
