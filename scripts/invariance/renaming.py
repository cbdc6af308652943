"""Decides which names can be renamed without changing the meaning, and renames them.

Each word of a name goes through one substitution cipher, so case conventions, underscores, columns
and the relation between a field and its accessors are preserved.
"""

import collections
import keyword
import random
import re
import string
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from . import go_names, typescript_names
from .java_names import RESERVED_NAMES
from .kotlin_names import KEYWORDS
from .modules import WORD, Module, Role, compute_stem

REPOSITORY = Path(__file__).parents[2]
NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
ACCESSOR_PREFIX = re.compile(r"(get|set|is|with)(?=[A-Z])")
# By design, a name is evidence of a TTL's unit and of a secret.
UNIT_WORD = re.compile(r"ms|per|micro|nano|millis?|(m|milli)?sec(s|onds?)?")
SECRET_WORD = re.compile(
    r"pass|pwd|secret|credential|token|auth(?!or\b)|(api|access|private|sign\w*|encrypt\w*|master)key"
)


@cache
def load_library_stems() -> frozenset[str]:
    """Return the stems of the library members that the analysis may know."""
    words = set(dir(str) + dir(bytes) + dir(list) + dir(dict) + dir(set) + dir(collections.deque))
    for path in (REPOSITORY / "clients").iterdir():
        words.update(WORD.findall(re.sub(r"(?m)^#.*", "", path.read_text())))
    for directory in ("frontend", "libraries"):
        for path in (REPOSITORY / "src" / directory).rglob("*.rs"):
            if "tests" not in (path.stem, path.parent.name):
                code = path.read_text().partition("#[cfg(test)]\nmod tests {")[0]
                words.update(WORD.findall(" ".join(re.findall(r'"([\w.$ ]+)"', code))))
    return frozenset(map(compute_stem, words))


def is_library_name(name: str) -> bool:
    """Whether a library may read `name`, possibly as a setting under its namespace: `CELERY_…`."""
    setting = name.partition("_")[2] if name.isupper() and name.count("_") > 1 else name
    return bool(collect_stems([name, setting]) & load_library_stems())


class Renamer:
    def __init__(self, modules: list[Module], setting_words: set[str], seed: int) -> None:
        """`setting_words` are the words in settings files, scripts and options."""
        letters = random.Random(seed).sample(string.ascii_lowercase, 26)
        plain, encoded = "".join(letters), "".join(letters[1:] + letters[:1])
        self.cipher = str.maketrans(plain + plain.upper(), encoded + encoded.upper())
        self.original_words: dict[str, str] = {}

        names_by_role = collections.defaultdict(set)
        for module in modules:
            for occurrence in module.occurrences:
                names_by_role[occurrence.role].add(occurrence.name)
        literal_words = setting_words.union(*(module.literal_words for module in modules))
        self.used_stems = collect_stems(literal_words.union(*names_by_role.values()))
        self.used_stems |= load_library_stems() | RESERVED_NAMES | KEYWORDS
        self.used_stems |= collect_stems(keyword.kwlist) | go_names.RESERVED_NAMES
        self.used_stems |= typescript_names.KEYWORDS

        declared_stems = collect_stems(name for module in modules for name in module.declared_names)
        self.global_stems = (
            declared_stems
            - collect_stems(literal_words | names_by_role[Role.RESERVED])
            - collect_stems(filter(is_library_name, names_by_role[Role.UNCERTAIN]))
        )
        # The names that share a stem are renamed together or not at all.
        all_names = {name for names in names_by_role.values() for name in names}
        self.fixed_stems = collect_stems(name for name in all_names if not self.can_encode(name))
        self.global_stems -= self.fixed_stems

    def can_encode(self, name: str) -> bool:
        stem = compute_stem(name)
        new_stem = compute_stem(self.encode_name(name))
        return new_stem not in self.used_stems and not SECRET_WORD.search(stem)

    def encode_name(self, name: str) -> str:
        def encode_word(match: re.Match[str]) -> str:
            word = match[0]
            is_accessor = match.start() == 0 and ACCESSOR_PREFIX.match(name)
            is_kept = is_accessor or UNIT_WORD.fullmatch(word.lower())
            return word if is_kept else word.translate(self.cipher)

        return NAME_WORD.sub(encode_word, name)

    def rename_module(self, module: Module) -> tuple[str, str]:
        """Return the new path and the new text of `module`."""
        kept_stems = collect_stems(module.literal_words) | self.fixed_stems
        pieces, offset = [], 0
        for occurrence in module.occurrences:
            name, stem = occurrence.name, compute_stem(occurrence.name)
            if (
                stem in self.global_stems
                or occurrence.role is Role.LOCAL
                and stem not in kept_stems
            ):
                new_name = self.encode_name(name)
                self.original_words.update(
                    zip(NAME_WORD.findall(new_name), NAME_WORD.findall(name))
                )
                pieces += [module.text[offset : occurrence.offset], new_name]
                offset = occurrence.offset + len(name)
        path = Path(module.path)
        if path.suffix == ".java" and path.stem in module.declared_names:
            path = path.with_stem(self.rename_global(path.stem))
        return path.as_posix(), "".join(pieces) + module.text[offset:]

    def rename_global(self, name: str) -> str:
        return self.encode_name(name) if compute_stem(name) in self.global_stems else name

    def restore_names(self, text: str) -> str:
        """Undo the renaming in a key that has the name of a class, a function or a constant."""
        words = self.original_words

        def restore_word(match: re.Match[str]) -> str:
            word = match[0]
            if word in words:
                return words[word]
            # The code may convert the name's case.
            lower_case = words.get(word.upper()) or words.get(word.capitalize()) or word
            return lower_case.lower() if word.islower() else word

        return NAME_WORD.sub(restore_word, text)


def collect_stems(names: Iterable[str]) -> set[str]:
    return set(map(compute_stem, names))
