"""Classifies the names in Go files from their tokens, and finds the functions of each file."""

import re
from collections.abc import Iterator

from .modules import WORD, Module, Occurrence, Role

TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)
    |(?P<literal>`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')
    |(?P<name>[^\W\d]\w*)
    |\d[\w.]*""",
    re.DOTALL | re.VERBOSE,
)
# The keywords, the predeclared names, and the functions that the runtime and `fmt` call.
RESERVED_NAMES = set(
    WORD.findall("""break case chan const continue default defer else fallthrough for func go goto
    if import interface map package range return select struct switch type var any bool byte
    comparable error float32 float64 int int8 int16 int32 int64 rune string uint uint8 uint16 uint32
    uint64 true false iota nil append cap clear close copy delete len make max min new panic print
    println recover main init String Error _""")
)
FUNCTION_HEADER = re.compile(r"^func (?:\([^)\n]*\) )?(\w+)", re.MULTILINE)
# What follows the name of a variable, a constant, a field, a parameter or a type that is declared.
DECLARATION_SUFFIX = re.compile(r"(, \w+)* +(:=|= |[*\[]\S|\.\.\.|\w)")
IMPORT = re.compile(r'^(?:import |\t)(?:(\w+) )?"([\w./-]+)"$', re.MULTILINE)


def describe_modules(texts: dict[str, str]) -> list[Module]:
    packages = {name for text in texts.values() for name in re.findall(r"(?m)^package (\w+)", text)}
    return [describe_module(path, text, packages) for path, text in texts.items()]


def mask_token(token: re.Match[str]) -> str:
    """Replace a comment with spaces, and a literal with quotes, so that its lines are not blank."""
    if token["comment"] or token["literal"]:
        return re.sub(r".", " " if token["comment"] else '"', token[0])
    return token[0]


def describe_module(path: str, text: str, packages: set[str]) -> Module:
    """Describe a file in the layout of `gofmt`. `packages` names those of the project."""
    module = Module(path, text, "//")
    libraries = set()
    for alias, import_path in IMPORT.findall(text):
        name = re.sub(r"/v\d+$", "", import_path).rpartition("/")[2]
        if name not in packages:
            libraries.add(alias or name)
    # `code` has the offsets of `text`.
    code = TOKEN.sub(mask_token, text)
    for token in TOKEN.finditer(text):
        if token["literal"] or token[0].startswith("//go:"):
            module.literal_words.update(WORD.findall(token[0]))
        if not (name := token["name"]):
            continue
        line_start = code.rfind("\n", 0, token.start()) + 1
        qualifier = re.search(r"(\w*)\.$", code[line_start : token.start()])
        if name in RESERVED_NAMES or name in packages or qualifier and qualifier[1] in libraries:
            role = Role.RESERVED
        elif qualifier or re.match(r":[^=]", code[token.end() : token.end() + 2]):
            role = Role.UNCERTAIN
        else:
            role = Role.OWN
            if DECLARATION_SUFFIX.match(code, token.end()):
                module.declared_names.add(name)
        module.occurrences.append(Occurrence(token.start(), name, role))
    module.function_names = set(FUNCTION_HEADER.findall(code)) - RESERVED_NAMES
    module.declared_names |= module.function_names
    module.function_runs += iter_function_runs(code.split("\n"))
    return module


def iter_function_runs(lines: list[str]) -> Iterator[list[range]]:
    """Group the adjacent functions, each with the blank `lines` before it. `init` keeps its order."""
    run: list[range] = []
    start, depth, is_movable = 0, 0, False
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        if depth == 0:
            header = FUNCTION_HEADER.match(line)
            is_movable = header is not None and header[1] != "init"
        depth += sum(map(line.count, "({")) - sum(map(line.count, ")}"))
        if depth > 0:
            continue
        if is_movable:
            run.append(range(start, index + 1))
        elif run:
            yield run
            run = []
        start = index + 1
    if run:
        yield run
