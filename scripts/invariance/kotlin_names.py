"""Classifies the names in Kotlin files from their tokens, and finds the functions of each class.

Any bare name may be a member of an implicit receiver, so none is known to be local.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .java_names import LIBRARY_BEAN, ParsedFile, Token, iter_method_runs, iter_package_segments
from .modules import WORD, Module, Occurrence, Role, compute_stem

CODE_TOKEN = re.compile(
    r'''(?P<comment>//[^\n]*|/\*(?:/\*.*?\*/|.)*?\*/)|(?P<quote>\$*(?:"""|"))|(?P<name>[^\W\d]\w*)
    |'(?:\\.|[^'\\\n])+'|`[^`\n]*`|\d\w*|->|::|\?:|\S''',
    re.DOTALL | re.VERBOSE,
)
TYPE_KEYWORDS = {"class", "interface", "object", "typealias"}
DECLARATION_KEYWORDS = TYPE_KEYWORDS | {"fun", "val", "var", "init", "constructor", "set"}
MODIFIERS = set(
    WORD.findall("""abstract annotation companion const data enum final infix inline inner internal
    lateinit open operator override private protected public sealed suspend tailrec value""")
)
KEYWORDS = {
    *DECLARATION_KEYWORDS,
    *MODIFIERS,
    *WORD.findall("""as break by catch continue crossinline do else false field file finally for get
    if import in is it main noinline null out package reified return super this throw true try
    vararg when where while _"""),
    # The use-site targets of annotations.
    *WORD.findall("delegate param property receiver setparam"),
}


@dataclass
class Bracket:
    """An open bracket, and the declaration that is being read inside it."""

    is_class_body: bool
    functions: list[tuple[int, int]]
    """The indexes of each function's first and last token."""
    start_index: int
    keyword: str = ""


def describe_modules(texts: dict[str, str]) -> list[Module]:
    files = [parse_file(path, text) for path, text in texts.items()]
    packages = {file.package for file in files}
    original_names = {name for file in files for name in file.original_methods}
    for file in files:
        file.module.occurrences += iter_import_occurrences(file, packages)
        file.module.occurrences += iter_occurrences(file, original_names)
    return [file.module for file in files]


def split_tokens(module: Module) -> list[Token]:
    """Return the tokens of the code and of the templates, and record the words in literals."""
    text, offset, tokens = module.text, 0, []
    # For each open brace, the quote of the string that it interrupts, or else an empty string.
    open_quotes: list[str] = []
    while match := CODE_TOKEN.search(text, offset):
        offset, quote = match.end(), match["quote"]
        if not match["comment"]:
            tokens.append(Token(match.start(), match[0], bool(match["name"])))
        if match[0] == "{":
            open_quotes.append("")
        elif match[0] == "}" and open_quotes:
            quote = open_quotes.pop()
        elif match[0].startswith("`"):
            module.literal_words.update(WORD.findall(match[0]))
        while quote:
            dollars = rf"\${{{max(quote.count('$'), 1)}}}"
            is_raw = quote.endswith('"""')
            content, closing = (".", '"{3,}') if is_raw else (r"\\.|[^\\]", '"')
            pattern = rf"(?s)((?:{content})*?)(?:({closing}|\Z)|{dollars}(\{{|{WORD.pattern}))"
            if not (part := re.compile(pattern).match(text, offset)):
                return tokens
            module.literal_words.update(WORD.findall(part[1]))
            offset, group = part.end(), 3 if part[3] else 2
            tokens.append(Token(part.start(group), part[group], part[3] not in (None, "{")))
            if part[3] == "{":
                open_quotes.append(quote)
            if not tokens[-1].is_name:
                break
    return tokens


def parse_file(path: str, text: str) -> ParsedFile:
    file = ParsedFile(Module(path, text, "//"))
    tokens, header_end = split_tokens(file.module), 0
    for header in re.finditer(r"(?m)^(package|import) +([\w.]+).*", text):
        header_end = header.end()
        if header[1] == "package":
            file.package = header[2]
        else:
            names = (token for token in tokens if header.start(2) <= token.offset < header_end)
            file.imports.append([token for token in names if token.is_name])
    # Padding for lookbehind and lookahead.
    code = [token for token in tokens if token.offset >= header_end]
    file.tokens = [*[Token(header_end - 1, ";", False)] * 2, *code]
    file.tokens += [Token(len(text), ";", False)] * 2
    collect_declarations(file)
    collect_function_runs(file)
    return file


def collect_declarations(file: ParsedFile) -> None:
    tokens, keyword, is_fixed = file.tokens, "", False
    for previous, token, following in zip(tokens, tokens[1:], tokens[2:]):
        name = token.text
        is_fixed |= name in ("override", "operator")
        if name in ("fun", "val", "var"):
            keyword = name
        elif keyword and token.is_name and following.text not in (".", "<", ">", "?", ","):
            # A name before `:` in `fun <T : Bound>` is a type parameter.
            if keyword == "fun" and following.text == ":":
                continue
            file.module.declared_names.add(name)
            if keyword == "fun":
                file.module.function_names.add(name)
            (file.overrides if is_fixed else file.original_methods).add(name)
            keyword, is_fixed = "", False
        elif token.is_name and (
            previous.text in TYPE_KEYWORDS or name[0].islower() and following.text in (":", "->")
        ):
            file.module.declared_names.add(name)


def collect_function_runs(file: ParsedFile) -> None:
    tokens, text = file.tokens, file.module.text
    stack = [Bracket(True, [], 2)]
    for index in range(2, len(tokens) - 1):
        previous, token, bracket = tokens[index - 1], tokens[index], stack[-1]
        is_end = token.text in (")", "}") or index == len(tokens) - 2
        starts_declaration = (
            token.text in DECLARATION_KEYWORDS | MODIFIERS | {"@"}
            and "\n" in text[previous.offset : token.offset]
            and previous.text != "="
        )
        if bracket.keyword and (is_end or starts_declaration):
            if bracket.keyword == "fun" and bracket.is_class_body:
                bracket.functions.append((bracket.start_index, index - 1))
            bracket.start_index, bracket.keyword = index, ""
        if token.text in DECLARATION_KEYWORDS and not bracket.keyword and previous.text != ":":
            bracket.keyword = token.text
        elif token.text in ("(", "{"):
            is_class_body = token.text == "{" and bracket.keyword in TYPE_KEYWORDS
            stack.append(Bracket(is_class_body, [], index + 1))
        elif token.text == ";":
            # The entries of an enum end here.
            bracket.start_index, bracket.keyword = index + 1, ""
        if is_end:
            file.module.function_runs += iter_method_runs(file, stack.pop().functions)
            if not stack:
                return


def iter_import_occurrences(file: ParsedFile, packages: set[str]) -> Iterator[Occurrence]:
    for names in file.imports:
        segments = [token.text for token in names]
        lengths = [end for end in range(len(names) + 1) if ".".join(segments[:end]) in packages]
        package_length = max(lengths, default=0)
        for token in names[package_length:]:
            is_own = package_length > 0 and token.text not in KEYWORDS
            yield Occurrence(token.offset, token.text, Role.OWN if is_own else Role.RESERVED)


def iter_occurrences(file: ParsedFile, original_names: set[str]) -> Iterator[Occurrence]:
    package_indexes = set(iter_package_segments(file))
    for index, token in enumerate(file.tokens):
        name = token.text
        is_reserved = (
            name in KEYWORDS
            or index in package_indexes
            or LIBRARY_BEAN.fullmatch(compute_stem(name))
            or (name in file.overrides and name not in original_names)
        )
        if token.is_name:
            yield Occurrence(token.offset, name, Role.RESERVED if is_reserved else Role.UNCERTAIN)
