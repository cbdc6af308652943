"""Classifies the names in TypeScript and JavaScript files from their tokens.

A shorthand property connects a variable to a property, so no name is known to be local.
"""

import re

from .modules import WORD, Module, Occurrence, Role

SUFFIXES = {".ts", ".mts", ".cts", ".js", ".mjs", ".cjs"}
CODE_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|(?P<name>[^\W\d][\w$]*|\$[\w$]*)|\d\w*|=>
    |(?P<literal>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?<=[(,=])\ ?/(?:\\.|[^/\\\n*])+/\w*)|\S""",
    re.DOTALL | re.VERBOSE,
)
TEMPLATE_TEXT = re.compile(r"(?s)((?:\\.|[^\\])*?)(`|\$\{|\Z)")
# A declaration at the top level that ends with a brace in the first column.
FUNCTION = re.compile(r"(?m)^(?:export )?(?:async )?function \w+.*\{\n(?:[ \t].*\n|\n)*\}$")
DECLARATION_KEYWORDS = {"class", "const", "enum", "function", "interface", "let", "type", "var"}
KEYWORDS = DECLARATION_KEYWORDS | set(
    WORD.findall("""abstract any arguments as async await boolean break case catch constructor
    continue declare default delete do else export exports extends false finally for from get if
    implements import in instanceof keyof module namespace new null number of override private
    protected prototype public readonly require return satisfies set static string super switch this
    throw true try typeof undefined unknown void while yield""")
)


def describe_modules(texts: dict[str, str]) -> list[Module]:
    return [describe_module(path, text) for path, text in texts.items()]


def split_tokens(module: Module) -> list[re.Match[str]]:
    """Return the tokens of the code and of the templates, and record the words in literals."""
    text, offset, tokens = module.text, 0, []
    # For each open brace, whether it interrupts a template.
    open_braces: list[bool] = []
    while token := CODE_TOKEN.search(text, offset):
        offset = token.end()
        if not token["comment"]:
            tokens.append(token)
        module.literal_words.update(WORD.findall(token["literal"] or ""))
        if token[0] == "{":
            open_braces.append(False)
        is_in_template = token[0] == "`" or token[0] == "}" and open_braces and open_braces.pop()
        if is_in_template and (part := TEMPLATE_TEXT.match(text, offset)):
            module.literal_words.update(WORD.findall(part[1]))
            offset = part.end()
            if part[2] == "${":
                open_braces.append(True)
    return tokens


def describe_module(path: str, text: str) -> Module:
    module = Module(path, text, "//")
    tokens = split_tokens(module)
    words = ["", *(token[0] for token in tokens), "", ""]
    for previous, token, following in zip(words, tokens, words[2:]):
        if not (name := token["name"]):
            continue
        is_reserved = name in KEYWORDS or "$" in name
        role = Role.RESERVED if is_reserved else Role.UNCERTAIN
        module.occurrences.append(Occurrence(token.start(), name, role))
        line_start = text[text.rfind("\n", 0, token.start()) + 1 : token.start()]
        is_method = following == "(" and re.fullmatch(r" +(?:(?:async|static) )*", line_start)
        is_method = is_method and re.compile(r".*\{\n").match(text, token.end())
        if previous in DECLARATION_KEYWORDS or is_method:
            module.declared_names.add(name)
        if not is_reserved and (previous == "function" or is_method):
            module.function_names.add(name)
    collect_function_runs(module)
    return module


def collect_function_runs(module: Module) -> None:
    """Function declarations are hoisted, so adjacent ones can change places."""
    text, previous_end = module.text, None
    for function in FUNCTION.finditer(module.text):
        first_line = text.count("\n", 0, function.start())
        lines = range(first_line, first_line + function[0].count("\n") + 1)
        if previous_end is None or text[previous_end : function.start()].strip():
            module.function_runs.append([lines])
        else:
            run = module.function_runs[-1]
            run.append(range(run[-1].stop, lines.stop))
        previous_end = function.end()
