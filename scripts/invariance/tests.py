"""Checks that each transformation changes the code and preserves its behavior.

`tests/cases.rs` runs this module. Without it, a transformation that did nothing would pass.
"""

import tempfile
import unittest
from pathlib import Path

from .transformations import Transformation, Transformer, Variant

PYTHON = """\
import json

class Basket:
    def __init__(self, owner):
        self._handle = {"owner": owner}

    def summarize_basket(self, timeout_ms, *, quantity=1):
        label = f"{self._handle.get('owner')!r}:{timeout_ms}"
        return json.dumps([label, quantity], indent=None)

    def reflected(self):
        return self.summarize_basket(2, quantity=3)

result = getattr(Basket("ann"), "reflected")()
"""
JAVA = """\
package shop;

import redis.clients.jedis.Jedis;

@lombok.Data
class Basket {
    private String shelfLabel;

    String summarize_basket(Jedis handle) {
        return handle.get(getShelfLabel());
    }

    @Override
    public String toString() {
        return summarize_basket(new redis.clients.jedis.Jedis());
    }
}
"""
KOTLIN = """\
package shop

import redis.clients.jedis.Jedis

class Trolley(private val courier: Jedis) {
    fun weighTrolley(aisle: String) =
        courier.get("first:$aisle:${listOf(aisle).map { it + "}" }}")

    /* a /* nested */ comment { */
    @Deprecated("unused")
    override fun toString(): String {
        return weighTrolley(aisle = "7")
    }
}
"""
TYPESCRIPT = """\
import Redis from "ioredis";

const porter = new Redis();

export function buildCrate(shelf: string) {
  return `first:${shelf}:${[{ shelf }].map(() => "}")}`;
}

export async function weighCrate() {
  return porter.get(buildCrate("7"));
}
"""


def create_variant(transformations: list[Transformation], seed: int = 1) -> Variant:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "app.py").write_text(PYTHON)
        Path(directory, "Basket.java").write_text(JAVA)
        Path(directory, "Cart.kt").write_text(KOTLIN)
        Path(directory, "crates.ts").write_text(TYPESCRIPT)
        return Transformer(Path(directory), [], seed).create_variant(transformations)


class TransformationTest(unittest.TestCase):
    def test_python_behavior_is_preserved(self) -> None:
        for seed in range(20):
            namespace: dict[str, object] = {}
            exec(create_variant(list(Transformation), seed).texts["app.py"], namespace)  # noqa: S102
            self.assertIn("[\"'ann':2\", 3]", namespace.values())

    def test_only_the_projects_own_names_are_renamed(self) -> None:
        variant = create_variant([Transformation.RENAME])
        text = "".join([*variant.texts, *variant.texts.values()])
        for name in ("Basket", "handle", "summarize_basket", "timeout", "quantity", "helfLabel"):
            self.assertNotIn(name, text)
        for kept in ("__init__", "self._", "_ms", "def reflected", "toString", "jedis.Jedis()"):
            self.assertIn(kept, text)
        self.assertRegex(text, r"(?s)private String \w(\w+);.*\.get\(get\w\1\(\)\)")

    def test_kotlin_names_are_renamed_inside_templates(self) -> None:
        text = create_variant([Transformation.RENAME]).texts["Cart.kt"]
        self.assertNotRegex(text, "Trolley|courier|aisle")
        self.assertRegex(text, r'(?s)\((\w+): String\).*"first:\$\1:\$\{listOf\(\1\).map \{ it ')
        self.assertIn("override fun toString()", text)

    def test_typescript_names_are_renamed_and_functions_are_moved(self) -> None:
        transformations = [Transformation.RENAME, Transformation.MOVE_FUNCTIONS]
        text = create_variant(transformations).texts["crates.ts"]
        self.assertNotRegex(text, "Crate|porter")
        self.assertRegex(text, r"(?s)new Redis\(\).*async function.*`first:")

    def test_moved_lines_keep_their_original_numbers(self) -> None:
        variant = create_variant([Transformation.MOVE_FUNCTIONS, Transformation.COMMENTS])
        for path, original in (("app.py", PYTHON), ("Basket.java", JAVA), ("Cart.kt", KOTLIN)):
            numbered = list(zip(variant.original_lines[path], variant.texts[path].split("\n")))
            code = [line for line in numbered if line[0]]
            self.assertLess(len(code), len(numbered))
            self.assertNotEqual(code, sorted(code))
            self.assertEqual(sorted(code), list(enumerate(original.split("\n"), 1)))

    def test_unrelated_files_reuse_function_names(self) -> None:
        texts = create_variant([Transformation.UNRELATED_FILES]).texts
        self.assertIn("def summarize_basket(", texts["unrelated/unrelated_0.py"])
        self.assertIn("Object summarize_basket(", texts["unrelated/Unrelated0.java"])
