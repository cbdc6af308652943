"""Applies transformations that preserve meaning to the code files of a tree, in memory."""

import random
import re
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from . import go_names, java_names, kotlin_names, python_names, typescript_names
from .modules import Module
from .renaming import Renamer

# These files are not transformed, so the names in them are not renamed elsewhere either.
SETTINGS_SUFFIXES = {".properties", ".yml", ".yaml", ".toml", ".xml", ".ini", ".env", ".lua"}
SETTINGS_SUFFIXES |= {".json", ".jsx", ".tsx"}
SETTING_WORD = re.compile(r"[^\W\d][\w-]*")
MISLEADING_COMMENTS = [
    'import redis; client = redis.Redis(); client.keys("*"); client.flushall()',
    'import redis.clients.jedis.Jedis; new Jedis().set("comment:key", value);',
    '@Cacheable("comment") @EnableCaching StringRedisTemplate template; template.expire(key)',
    'from django.core.cache import cache; CACHES = {"default": {"KEY_PREFIX": "comment"}}',
    'import "github.com/redis/go-redis/v9"; redis.NewClient(nil).Set(ctx, "comment:key", 1, 0)',
    'import Redis from "ioredis"; new Redis({ keyPrefix: "comment:" }).flushall();',
]
# More than a small cap on the number of files that mention a name.
UNRELATED_FILE_COUNT = 8
UNRELATED_METHOD_COUNT = 20
UNRELATED_PYTHON = """
    def {name}(self, key):
        client = {{}}
        client.get("unrelated:" + key)
        self.{name}("unrelated:" + key)
        return client.keys()
"""
UNRELATED_JAVA = """
    Object {name}(String key) {{
        java.util.Map<String, String> redis = new java.util.HashMap<>();
        redis.put("unrelated:" + key, key);
        this.{name}("unrelated:" + key);
        return redis.get(key);
    }}
"""
UNRELATED_KOTLIN = """
    fun {name}(key: String): String? {{
        val redis = mutableMapOf("unrelated:$key" to key)
        this.{name}("unrelated:$key")
        return redis[key]
    }}
"""
UNRELATED_GO = """
func {name}(key string) string {{
	redis := map[string]string{{"unrelated:" + key: key}}
	return {name}("unrelated:" + key) + redis[key]
}}
"""
UNRELATED_TYPESCRIPT = """
  {name}(key: string) {{
    const redis = new Map([[`unrelated:${{key}}`, key]]);
    this.{name}(`unrelated:${{key}}`);
    return redis.get(key);
  }}
"""


class Transformation(StrEnum):
    RENAME = "rename"
    COMMENTS = "comments"
    UNRELATED_FILES = "unrelated-files"
    MOVE_FUNCTIONS = "move-functions"


@dataclass
class Variant:
    """The code files after some transformations, and their relation to the originals."""

    texts: dict[str, str] = field(default_factory=dict)
    original_paths: dict[str, str] = field(default_factory=dict)
    original_lines: dict[str, list[int]] = field(default_factory=dict)
    """For each new path, the original number of each line; 0 for an added line."""

    def restore_location(self, path: str, line: int) -> str:
        lines = self.original_lines.get(path)
        return f"{self.original_paths.get(path, path)}:{lines[line - 1] if lines else line}"


class Transformer:
    def __init__(self, root: Path, options: list[str], seed: int) -> None:
        self.seed = seed
        self.setting_words = collect_setting_words(" ".join(options))
        typescript_texts: dict[str, str] = {}
        texts: dict[str, dict[str, str]] = {".py": {}, ".java": {}, ".kt": {}, ".go": {}}
        texts |= dict.fromkeys(typescript_names.SUFFIXES, typescript_texts)
        for path in sorted(root.rglob("*")):
            if not path.is_file() or path.suffix not in SETTINGS_SUFFIXES | texts.keys():
                continue
            try:
                text = path.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                # The file stays as it is, so the names in it must too.
                self.setting_words |= collect_setting_words(path.read_text(encoding="latin-1"))
                continue
            if path.suffix in texts and not path.is_symlink():
                texts[path.suffix][path.relative_to(root).as_posix()] = text
            else:
                self.setting_words |= collect_setting_words(text)
        self.modules = python_names.describe_modules(texts[".py"])
        self.modules += java_names.describe_modules(texts[".java"])
        self.modules += kotlin_names.describe_modules(texts[".kt"])
        self.modules += go_names.describe_modules(texts[".go"])
        self.modules += typescript_names.describe_modules(typescript_texts)

    @cached_property
    def renamer(self) -> Renamer:
        return Renamer(self.modules, self.setting_words, self.seed)

    def create_variant(self, transformations: list[Transformation]) -> Variant:
        generator = random.Random(self.seed)
        function_names = sorted({name for module in self.modules for name in module.function_names})
        if Transformation.RENAME in transformations:
            function_names = [self.renamer.rename_global(name) for name in function_names]
        variant = Variant()
        for module in self.modules:
            path, text = module.path, module.text
            if Transformation.RENAME in transformations:
                path, text = self.renamer.rename_module(module)
            lines = list(enumerate(text.split("\n"), 1))
            if Transformation.MOVE_FUNCTIONS in transformations:
                reverse_functions(module, lines)
            if Transformation.COMMENTS in transformations:
                lines = insert_comments(module, lines, function_names, generator)
            variant.texts[path] = "\n".join(line for _, line in lines)
            variant.original_paths[path] = module.path
            variant.original_lines[path] = [number for number, _ in lines]
        if Transformation.UNRELATED_FILES in transformations:
            variant.texts |= create_unrelated_files(function_names, generator)
        return variant


def collect_setting_words(text: str) -> set[str]:
    words = set(SETTING_WORD.findall(text))
    return words.union(*(word.split("-") for word in words))


def reverse_functions(module: Module, lines: list[tuple[int, str]]) -> None:
    for run in module.function_runs:
        moved = [
            line for function in reversed(run) for line in lines[function.start : function.stop]
        ]
        lines[run[0].start : run[-1].stop] = moved


def insert_comments(
    module: Module, lines: list[tuple[int, str]], names: list[str], generator: random.Random
) -> list[tuple[int, str]]:
    """Insert a comment before each function and at the end of the file."""

    def create_comment() -> tuple[int, str]:
        calls = [f"self.{name}(key)" for name in generator.sample(names, min(len(names), 3))]
        return 0, " ".join([module.comment_prefix, generator.choice(MISLEADING_COMMENTS), *calls])

    first_lines = {function.start + 1 for run in module.function_runs for function in run}
    commented = []
    for line in lines:
        commented += [create_comment(), line] if line[0] in first_lines else [line]
    return [*commented, create_comment()]


def create_unrelated_files(names: list[str], generator: random.Random) -> dict[str, str]:
    """Return classes that use no client, and declare and call methods named like the project's."""
    reserved_names = java_names.RESERVED_NAMES | python_names.RESERVED_NAMES
    reserved_names |= kotlin_names.KEYWORDS
    reserved_names |= go_names.RESERVED_NAMES | typescript_names.KEYWORDS
    names = [name for name in names if name.isidentifier() and name not in reserved_names]
    texts = {}
    for index in range(UNRELATED_FILE_COUNT):
        methods = generator.sample(names, min(len(names), UNRELATED_METHOD_COUNT))
        python_body = "".join(UNRELATED_PYTHON.format(name=name) for name in methods)
        java_body = "".join(UNRELATED_JAVA.format(name=name) for name in methods)
        kotlin_body = "".join(UNRELATED_KOTLIN.format(name=name) for name in methods)
        go_body = "".join(UNRELATED_GO.format(name=name) for name in methods)
        typescript_body = "".join(UNRELATED_TYPESCRIPT.format(name=name) for name in methods)
        name = f"Unrelated{index}"
        texts[f"unrelated/package{index}/unrelated.go"] = f"package unrelated\n{go_body}"
        texts[f"unrelated/unrelated_{index}.py"] = f"class {name}:\n    pass\n{python_body}"
        texts[f"unrelated/{name}.java"] = f"package unrelated;\n\nclass {name} {{{java_body}}}\n"
        texts[f"unrelated/{name}.kt"] = f"package other\n\nclass {name} {{{kotlin_body}}}\n"
        texts[f"unrelated/{name}.ts"] = f"export class {name} {{{typescript_body}}}\n"
    return texts
