"""Classifies the names in Java files from their tokens, and finds the methods of each class."""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .modules import WORD, Module, Occurrence, Role, compute_stem

TOKEN = re.compile(
    r'''(?P<comment>//[^\n]*|/\*.*?\*/)
    |(?P<literal>"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')
    |(?P<name>(?:[^\W\d]|\$)[\w$]*)
    |\d[\w.]*|->|::|\.\.\.|[=!]=|\S''',
    re.DOTALL | re.VERBOSE,
)
TYPE_KEYWORDS = {"class", "interface", "enum", "record"}
PRIMITIVES = {"boolean", "byte", "char", "double", "float", "int", "long", "short", "var", "void"}
KEYWORDS = set(
    WORD.findall("""abstract assert break case catch continue default do else exports extends false final finally
    for if implements import instanceof module native new null package permits private protected
    public requires return sealed static super switch synchronized this throw throws transient true
    try volatile when while yield""")
)
# The launcher calls `main`, an annotation's `value` may be omitted, and arrays have `length`.
RESERVED_NAMES = TYPE_KEYWORDS | PRIMITIVES | KEYWORDS | {"main", "value", "length", "_"}
# Spring injects these beans of Spring Boot by the name of a field or a parameter.
LIBRARY_BEAN = re.compile(r"(reactive)?(string)?redistemplate|cachemanager")
# With these, the name of a private field is visible outside its file.
FIELD_EXPORTERS = {"lombok", "record", "ConfigurationProperties", "RedisHash"}


@dataclass(frozen=True, slots=True)
class Token:
    offset: int
    text: str
    is_name: bool


@dataclass
class Bracket:
    """An open bracket, and the declaration or statement that is being read inside it."""

    is_class_body: bool = False
    is_annotation: bool = False
    start_index: int = 0
    header: set[str] = field(default_factory=set)
    method_name: str | None = None
    methods: list[tuple[int, int]] = field(default_factory=list)
    """The indexes of each method's first and last token."""


@dataclass
class ParsedFile:
    module: Module
    package: str = ""
    imports: list[list[Token]] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    """The tokens after the imports."""
    private_variables: set[str] = field(default_factory=set)
    shared_fields: set[str] = field(default_factory=set)
    beans: set[str] = field(default_factory=set)
    overrides: set[str] = field(default_factory=set)
    original_methods: set[str] = field(default_factory=set)
    annotation_elements: set[int] = field(default_factory=set)
    """The offsets of the names in `@Annotation(name = ...)`."""


def describe_modules(texts: dict[str, str]) -> list[Module]:
    files = [parse_file(path, text) for path, text in texts.items()]
    packages = {file.package for file in files}
    shared_fields = {name for file in files for name in file.shared_fields}
    bean_stems = {compute_stem(name) for file in files for name in file.beans}
    original_methods = {name for file in files for name in file.original_methods}
    for file in files:
        local_names = {
            name
            for name in file.private_variables - shared_fields
            if compute_stem(name) not in bean_stems
        }
        file.module.occurrences += iter_import_occurrences(file, packages)
        local_names -= {occurrence.name for occurrence in file.module.occurrences}
        file.module.occurrences += iter_occurrences(file, local_names, original_methods)
    return [file.module for file in files]


def parse_file(path: str, text: str) -> ParsedFile:
    file = ParsedFile(Module(path, text, "//"))
    tokens = []
    for match in TOKEN.finditer(text):
        if match["literal"]:
            file.module.literal_words.update(WORD.findall(match[0]))
        if not match["comment"]:
            tokens.append(Token(match.start(), match[0], bool(match["name"])))
    texts = [token.text for token in tokens]
    is_balanced = all(
        texts.count(opening) == texts.count(closing) for opening, closing in ("()", "{}")
    )
    # A backslash outside a literal is a Unicode escape, which can hide a name.
    if not is_balanced or "\\" in texts or path.endswith("-info.java"):
        file.module.literal_words.update(WORD.findall(text))
        return file
    start = 0
    while texts[start : start + 1] in (["package"], ["import"]) and ";" in texts[start:]:
        end = texts.index(";", start)
        names = [
            token for token in tokens[start:end] if token.is_name and token.text not in KEYWORDS
        ]
        if texts[start] == "package":
            file.package = ".".join(token.text for token in names)
        else:
            file.imports.append(names)
        start = end + 1
    # The previous declaration's last token, then padding for lookbehind and lookahead.
    padding = [Token(tokens[start - 1].offset if start else -1, ";", False)] * 2
    file.tokens = [*padding, *tokens[start:], *[Token(len(text), ";", False)] * 2]
    collect_declarations(file)
    if not FIELD_EXPORTERS.isdisjoint(texts):
        file.shared_fields |= file.private_variables
    return file


def collect_declarations(file: ParsedFile) -> None:
    tokens, module = file.tokens, file.module
    stack = [Bracket(is_class_body=True, start_index=2)]
    for index in range(2, len(tokens) - 2):
        second_previous, previous, token, following = tokens[index - 2 : index + 2]
        bracket, name = stack[-1], token.text
        if name in ("(", "{"):
            declares_type = name == "{" and not TYPE_KEYWORDS.isdisjoint(bracket.header)
            is_annotation = name == "(" and second_previous.text == "@"
            stack.append(Bracket(declares_type, is_annotation, start_index=index + 1))
        elif name in (")", "}") and len(stack) > 1:
            module.function_runs += iter_method_runs(file, stack.pop().methods)
        if name in (";", "}"):
            bracket = stack[-1]
            if bracket.method_name:
                bracket.methods.append((bracket.start_index, index))
            bracket.start_index, bracket.header, bracket.method_name = index + 1, set(), None
        if not token.is_name or previous.text in (".", "::"):
            continue
        if name != "record" or following.is_name and tokens[index + 2].text in ("(", "<"):
            bracket.header.add(name)
        if bracket.is_annotation and following.text == "=":
            file.annotation_elements.add(token.offset)
        elif name in RESERVED_NAMES:
            continue
        elif previous.text in TYPE_KEYWORDS:
            module.declared_names.add(name)
            file.beans.add(name)
        elif following.text == "(" and is_type_end(tokens, index - 1):
            module.declared_names.add(name)
            module.function_names.add(name)
            (file.overrides if "Override" in bracket.header else file.original_methods).add(name)
            bracket.method_name = name if bracket.is_class_body else None
            if "Bean" in bracket.header:
                file.beans.add(name)
        elif (following.text in "=;,):" and is_type_end(tokens, index - 1)) or (
            following.text == "->" and previous.text in "(,=" and "case" not in bracket.header
        ):
            module.declared_names.add(name)
            is_shared = bracket.is_class_body and "private" not in bracket.header
            (file.shared_fields if is_shared else file.private_variables).add(name)


def is_type_end(tokens: list[Token], index: int) -> bool:
    """Return whether the token at `index` can be the last of a type."""
    previous, token = tokens[index - 1 : index + 1]
    if token.is_name:
        return token.text not in KEYWORDS and previous.text != "@"
    if token.text == ">":
        # Unlike a comparison, a type argument list has no space before its end.
        is_adjacent = previous.offset + len(previous.text) == token.offset
        return is_adjacent and (previous.text[0].isupper() or previous.text in "?>]")
    return token.text == "..." or (previous.text, token.text) == ("[", "]")


def iter_method_runs(file: ParsedFile, methods: list[tuple[int, int]]) -> Iterator[list[range]]:
    """Group the adjacent methods that share no line with another declaration."""
    if not methods:
        return
    newlines = [match.start() for match in re.finditer("\n", file.module.text)]
    run: list[range] = []
    for first_index, last_index in methods:
        previous, first, last, following = (
            bisect.bisect(newlines, file.tokens[index].offset)
            for index in (first_index - 1, first_index, last_index, last_index + 1)
        )
        if previous == first or last == following:
            continue
        if run and run[-1].stop != previous + 1:
            yield run
            run = []
        run.append(range(previous + 1, last + 1))
    if run:
        yield run


def iter_import_occurrences(file: ParsedFile, packages: set[str]) -> Iterator[Occurrence]:
    for names in file.imports:
        type_index = next(
            (index for index, token in enumerate(names) if token.text[0].isupper()), len(names)
        )
        is_own = ".".join(token.text for token in names[:type_index]) in packages
        for token in names[type_index:]:
            yield Occurrence(token.offset, token.text, Role.OWN if is_own else Role.RESERVED)


def iter_occurrences(
    file: ParsedFile, local_names: set[str], original_methods: set[str]
) -> Iterator[Occurrence]:
    tokens = file.tokens
    names = [(index, token) for index, token in enumerate(tokens) if token.is_name]
    package_indexes = set(iter_package_segments(file))
    # `other.name` may be a private field of this class.
    local_names = local_names - {
        token.text
        for index, token in names
        if tokens[index - 1].text == "."
        and tokens[index - 2].text != "this"
        and tokens[index + 1].text != "("
        and index not in package_indexes
    }
    for index, token in names:
        name, previous, following = token.text, tokens[index - 1].text, tokens[index + 1].text
        is_method = following == "(" or previous == "::" or token.offset in file.annotation_elements
        is_member = previous == "." and tokens[index - 2].text != "this"
        is_library_override = name in file.overrides and name not in original_methods
        if index in package_indexes:
            continue
        if (
            name in RESERVED_NAMES
            or LIBRARY_BEAN.fullmatch(compute_stem(name))
            or is_library_override
        ):
            role = Role.RESERVED
        elif name in local_names and not is_method:
            role = Role.LOCAL
        # `java.lang` and wildcard imports declare classes that no import names.
        elif is_method or is_member or name[0].isupper():
            role = Role.UNCERTAIN
        else:
            role = Role.OWN
        yield Occurrence(token.offset, name, role)


def iter_package_segments(file: ParsedFile) -> Iterator[int]:
    """Yield the token indexes of the package segments in names such as `java.util.List`."""
    segments: list[int] = []
    for index, token in enumerate(file.tokens):
        if token.is_name and token.text.islower() and file.tokens[index + 1].text == ".":
            segments.append(index)
        elif token.text != ".":
            is_type = token.is_name and token.text[0].isupper() and not token.text.isupper()
            if is_type and segments and file.tokens[segments[0]].text != "this":
                yield from segments
            segments = []
