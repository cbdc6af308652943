"""Classifies the names in Python files, and finds the functions that can be reordered."""

import ast
import builtins
import io
import itertools
import keyword
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from .modules import WORD, Module, Occurrence, Role

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
RESERVED_NAMES = {"self", "cls", *keyword.kwlist, *keyword.softkwlist}


@dataclass
class Bindings:
    """The names of one file, by how they are bound."""

    variables: set[str] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
    globals_and_members: set[str] = field(default_factory=set)
    imported: dict[str, Role] = field(default_factory=dict)
    decorated_parameters: set[str] = field(default_factory=set)
    """A library that decorates a function may pass it arguments by name."""
    inherited: set[str] = field(default_factory=set)
    """The members of classes with a base, which may be a library's."""


@dataclass
class ParsedFile:
    module: Module
    bindings: Bindings
    names: list[tuple[int, str, str]]
    """The offset and text of each name, and `self`, `member`, `keyword` or `bare`."""


def describe_modules(texts: dict[str, str]) -> list[Module]:
    module_names = {
        ".".join(segments[start:end])
        for segments in (path.removesuffix(".py").split("/") for path in texts)
        for start, end in itertools.combinations(range(len(segments) + 1), 2)
    }
    files = [parse_file(path, text, module_names) for path, text in texts.items()]
    keywords = {name for file in files for _, name, use in file.names if use == "keyword"}
    for file in files:
        bindings = file.bindings
        private_parameters = bindings.parameters - keywords - bindings.decorated_parameters
        local_names = (bindings.variables - bindings.parameters) | private_parameters
        local_names -= bindings.globals_and_members | bindings.imported.keys() | set(dir(builtins))
        external_names = bindings.inherited | bindings.decorated_parameters
        for offset, name, use in file.names:
            if name in RESERVED_NAMES or name.startswith("__") and name.endswith("__"):
                role = Role.RESERVED
            elif use == "bare" and name in local_names:
                role = Role.LOCAL
            elif use == "bare" and name in bindings.imported:
                role = bindings.imported[name]
            elif use == "bare" and hasattr(builtins, name) or name in module_names:
                role = Role.RESERVED
            # A framework reads its settings from upper-case globals.
            elif use in ("member", "keyword") or name in external_names or name.isupper():
                role = Role.UNCERTAIN
            else:
                role = Role.OWN
            file.module.occurrences.append(Occurrence(offset, name, role))
    return [file.module for file in files]


def parse_file(path: str, text: str, module_names: set[str]) -> ParsedFile:
    file = ParsedFile(Module(path, text, "#"), Bindings(), [])
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    except SyntaxError, ValueError, RecursionError, tokenize.TokenError:
        file.module.literal_words.update(WORD.findall(text))
        return file
    collect_bindings(tree, file.bindings, module_names)
    bindings = file.bindings
    file.module.declared_names = (
        bindings.variables | bindings.parameters | bindings.globals_and_members
    )
    file.names = list(iter_names(text, tokens))
    lines = text.split("\n")
    docstrings = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):
            docstrings.add(node.value)
        elif isinstance(node, ast.Constant) and node not in docstrings:
            if isinstance(node.value, str | bytes):
                value = node.value
                literal = value if isinstance(value, str) else value.decode("latin-1")
                file.module.literal_words.update(WORD.findall(literal))
        elif isinstance(node, FUNCTIONS):
            file.module.function_names.add(node.name)
        elif isinstance(node, ast.Module | ast.ClassDef):
            file.module.function_runs[:0] = iter_function_runs(node.body, lines)
    return file


def collect_bindings(tree: ast.Module, bindings: Bindings, module_names: set[str]) -> None:
    # Each node, the set that its scope binds names in, and whether its class has a base.
    pending: list[tuple[ast.AST, set[str], bool]] = [(tree, bindings.globals_and_members, False)]
    while pending:
        node, scope, has_base = pending.pop()
        name: str | None = None
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.ExceptHandler(name=str(name)):
                scope.add(name)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                scope.add(name)
                if node.decorator_list:
                    bindings.decorated_parameters.update(each.arg for each in node.args.args)
            case ast.ClassDef(name=name):
                scope.add(name)
            case ast.arg(arg=parameter):
                bindings.parameters.add(parameter)
            case ast.Global(names=names):
                bindings.globals_and_members.update(names)
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=attribute, ctx=context):
                if isinstance(context, ast.Store):
                    bindings.globals_and_members.add(attribute)
                if has_base:
                    bindings.inherited.add(attribute)
            case ast.Import() | ast.ImportFrom():
                record_import(node, bindings, module_names)
        if name and has_base and scope is bindings.globals_and_members:
            bindings.inherited.add(name)
        if isinstance(node, ast.ClassDef):
            scope, has_base = bindings.globals_and_members, has_base or bool(node.bases)
        elif isinstance(node, (*FUNCTIONS, ast.Lambda)):
            scope = bindings.variables
        pending.extend((child, scope, has_base) for child in ast.iter_child_nodes(node))


def record_import(
    node: ast.Import | ast.ImportFrom, bindings: Bindings, module_names: set[str]
) -> None:
    role = Role.RESERVED
    if isinstance(node, ast.ImportFrom):
        bindings.imported.update(dict.fromkeys((node.module or "").split("."), Role.RESERVED))
        if node.level:
            role = Role.OWN
        elif node.module in module_names:
            # A module of the project may have the name of a library.
            role = Role.UNCERTAIN
    for alias in node.names:
        for name in alias.name.split("."):
            if bindings.imported.get(name) is not Role.RESERVED:
                bindings.imported[name] = role
        if alias.asname:
            bindings.globals_and_members.add(alias.asname)


def iter_names(text: str, all_tokens: list[tokenize.TokenInfo]) -> Iterator[tuple[int, str, str]]:
    line_offsets = [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]
    tokens = [token for token in all_tokens if token.type not in (tokenize.NL, tokenize.COMMENT)]
    strings = ["", "", *(token.string for token in tokens), ""]
    is_call_stack = [False]
    for index, token in enumerate(tokens):
        second_previous, previous, _, following = strings[index : index + 4]
        if token.type == tokenize.OP and token.string in ("(", "[", "{"):
            is_call_stack.append(token.string == "(" and second_previous != "def")
        elif token.type == tokenize.OP and token.string in (")", "]", "}"):
            is_call_stack.pop()
        # The letter in `{value!r}` is a conversion.
        elif token.type == tokenize.NAME and previous != "!":
            if previous == ".":
                use = "self" if second_previous in ("self", "cls") else "member"
            elif following == "=" and previous in ("(", ",") and is_call_stack[-1]:
                use = "keyword"
            else:
                use = "bare"
            yield line_offsets[token.start[0] - 1] + token.start[1], token.string, use


def iter_function_runs(body: list[ast.stmt], lines: list[str]) -> Iterator[list[range]]:
    for _, statements in itertools.groupby(body, lambda node: isinstance(node, FUNCTIONS)):
        functions = [node for node in statements if isinstance(node, FUNCTIONS)]
        names = {function.name for function in functions}
        headers = [
            node for function in functions for node in (function.args, *function.decorator_list)
        ]
        used_names = {
            node.id for header in headers for node in ast.walk(header) if isinstance(node, ast.Name)
        }
        if not functions or len(names) < len(functions) or names & used_names:
            continue
        start = min(node.lineno for node in (functions[0], *functions[0].decorator_list)) - 1
        while start > 0 and lines[start - 1].lstrip().startswith("#"):
            start -= 1
        ends = [function.end_lineno or function.lineno for function in functions]
        yield [range(*bounds) for bounds in itertools.pairwise([start, *ends])]
