"""The language-neutral description of a source file that the transformations read."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

WORD = re.compile(r"[^\W\d]\w*")


class Role(Enum):
    """What an occurrence of a name is known to refer to."""

    LOCAL = auto()
    """A variable that no other file can refer to."""
    OWN = auto()
    """A declaration of the project, if the project declares the name."""
    UNCERTAIN = auto()
    """A declaration of the project or of a library; only type inference could tell which."""
    RESERVED = auto()
    """A library's declaration, or a name to which the language gives a meaning."""


@dataclass(frozen=True, slots=True)
class Occurrence:
    offset: int
    name: str
    role: Role


@dataclass
class Module:
    path: str
    text: str
    comment_prefix: str
    occurrences: list[Occurrence] = field(default_factory=list)
    declared_names: set[str] = field(default_factory=set)
    function_names: set[str] = field(default_factory=set)
    literal_words: set[str] = field(default_factory=set)
    """The words in string literals. If the file was not parsed, all of its words."""
    function_runs: list[list[range]] = field(default_factory=list)
    """Adjacent functions whose order has no meaning, as line indexes. Inner runs come first."""


def compute_stem(name: str) -> str:
    """Return what the names that conventions connect have in common.

    Such names are a field and its accessors, a class and its bean, and a property and its setting.
    """
    name = re.sub(r"^(get|set|is|with)(?=[A-Z])", "", name)
    return re.sub(r"[_-]", "", name).lower()
