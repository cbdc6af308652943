#!/usr/bin/env python3
"""Check that redislint's results depend only on the meaning of the code.

For a copy of each TREE, the results must be the same when every file is parsed, and after the
project's identifiers are renamed, misleading comments and unrelated files are added, and functions
are reordered. With a limit of the analysis lowered to 1, they may only become unknown.

Prints each difference; the exit status is 1 if there is any, and 2 after an error.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from invariance.transformations import Transformation, Transformer, Variant

MAX_PRINTED_DIFFERENCES = 10
# A baseline identifies findings by function name and code.
IGNORED_FILES = shutil.ignore_patterns(".git", "redislint-baseline.json")
LIMITS_PATH = Path(__file__).resolve().parent.parent / "src/limits.rs"
COVERAGE_RULES = {"unresolved-key", "unanalyzed-file"}

type Document = dict[str, Any]


class RunError(Exception):
    """redislint ended without a result."""


@dataclass(frozen=True)
class Runner:
    binary: Path
    options: list[str]
    lowered_limit: str = ""

    def run_analysis(self, directory: Path, *flags: str) -> Document:
        """Return the inventory, with the findings of every rule under `findings`."""
        findings = self.run_command(directory, "check", "--select", "all", *flags)["findings"]
        return self.run_command(directory, "inventory", *flags) | {"findings": findings}

    def run_command(self, directory: Path, *arguments: str) -> Document:
        command = [str(self.binary), *arguments, "--format", "json", *self.options]
        environment = os.environ | {"REDISLINT_TEST_LIMIT": self.lowered_limit}
        process = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, check=False
        )
        if process.returncode not in (0, 1):
            error = process.stderr.decode(errors="replace").strip()
            raise RunError(f"`{arguments[0]}` ended with status {process.returncode}: {error}")
        document: Document = json.loads(process.stdout)
        return document


def iter_facts(
    result: Document, variant: Variant, restore_glob: Callable[[str], str] = str
) -> Iterator[str]:
    """Yield the results that must not change, with their locations in the original files."""

    def format_entry(entry: Document, *fields: str) -> str:
        location = variant.restore_location(entry["path"], entry["line"])
        globs = entry.get("globs") or [entry.get("glob") or ""]
        values = [*(f"{name}={entry[name]}" for name in fields), *map(restore_glob, globs)]
        return f"{location} {' '.join(values)}".rstrip()

    for family in result["keys"]:
        glob = restore_glob(family["glob"])
        fields = [f"{name}={family[name]}" for name in ("types", "ttl", "encodings", "databases")]
        shapes = [
            f"{part['shape']}/{part['unknown']}" for part in family["parts"] if "shape" in part
        ]
        yield f"family {glob} {' '.join(fields + shapes)}"
        yield from (f"use {format_entry(use, 'command')} {glob}" for use in family["uses"])
    # Entries that differ only in the placeholder's name may merge or split.
    yield from {
        f"unresolved {format_entry(entry, 'kind', 'command', 'uncalled')}"
        for entry in result["unresolved"]
    }
    yield from (f"call {format_entry(call, 'command', 'client')}" for call in result["calls"])
    yield from (f"scan {format_entry(scan)}" for scan in result["scans"])
    yield from (f"delegated {format_entry(entry)}" for entry in result["delegated"])
    counts = Counter((finding["rule"], finding["glob"]) for finding in result["findings"])
    for finding in result["findings"]:
        rule, glob = finding["rule"], finding["glob"]
        # A finding about a whole family is at its first use, which depends on the code's order.
        is_per_family = glob and counts[rule, glob] == 1
        details = restore_glob(glob) if is_per_family else format_entry(finding)
        yield f"finding {rule} {details}"
    for file in result["skipped"]:
        yield f"skipped {variant.original_paths.get(file['path'], file['path'])}"


def list_differences(expected: Counter[str], actual: Counter[str]) -> list[str]:
    differences = [f"- {fact}" for fact in expected - actual]
    differences += [f"+ {fact}" for fact in actual - expected]
    # Families first, and the two sides of one change next to each other.
    return sorted(differences, key=lambda line: (not line.startswith("family", 2), line[2:]))


def iter_unsound_changes(baseline: Document, limited: Document) -> Iterator[str]:
    """Yield each change in `limited` that neither an unknown value nor a new gap accounts for."""

    def list_gaps(result: Document) -> set[tuple[str, int, str]]:
        entries = (entry for entry in result["unresolved"] if not entry["uncalled"])
        calls = {(entry["path"], entry["line"], entry["kind"]) for entry in entries}
        return calls | {(file["path"], 0, "skipped") for file in result["skipped"]}

    def is_covered(glob: str, patterns: dict[str, str]) -> bool:
        return any(fnmatchcase(glob, pattern.replace("[", "[[]")) for pattern in patterns)

    if list_gaps(limited) - list_gaps(baseline):
        return
    expected_ttls, actual_ttls = (
        {family["glob"]: family["ttl"] for family in result["keys"]}
        for result in (baseline, limited)
    )
    for glob, ttl in expected_ttls.items():
        if not is_covered(glob, actual_ttls):
            yield f"family {glob} is missing without an entry"
        if actual_ttls.get(glob, ttl) not in (ttl, "unknown"):
            yield f"family {glob} has ttl={actual_ttls[glob]} instead of {ttl}"
    expected_rules = {finding["rule"] for finding in baseline["findings"]} | COVERAGE_RULES
    for finding in limited["findings"]:
        if finding["rule"] not in expected_rules:
            yield f"new finding {finding['rule']} at {finding['path']}:{finding['line']}"


def check_limits(
    runner: Runner, directory: Path, baseline: Document, seed: int, limit_count: int
) -> dict[str, list[str]]:
    """Lower each of a sample of the limits, which depends on `seed` and on the tree's results."""
    limits = re.findall(r"^ +([A-Z_]+) = ", LIMITS_PATH.read_text(), re.MULTILINE)
    globs = [family["glob"] for family in baseline["keys"]]
    # Each limit has its own rank, so a new limit changes few samples.
    limits.sort(key=lambda limit: random.Random(f"{seed} {globs} {limit}").random())
    differences = {}
    for limit in limits[:limit_count]:
        limited = replace(runner, lowered_limit=limit).run_analysis(directory)
        if lines := list(iter_unsound_changes(baseline, limited)):
            differences[limit] = lines
    return differences


def check_tree(
    runner: Runner, tree: Path, workspace: Path, seed: int, limit_count: int
) -> dict[str, list[str]]:
    """Return the differences that each check finds. The copies of `tree` go in `workspace`."""
    original = workspace / "original"
    shutil.copytree(tree, original, symlinks=True, ignore=IGNORED_FILES)
    baseline = runner.run_analysis(original)
    expected = Counter(iter_facts(baseline, Variant()))
    differences = check_limits(runner, original, baseline, seed, limit_count)
    all_files = runner.run_analysis(original, "--parse-everything")
    if all_files != baseline:
        changed_facts = list_differences(expected, Counter(iter_facts(all_files, Variant())))
        fields = [f"`{name}` differs" for name in baseline if baseline[name] != all_files[name]]
        differences["all-files"] = changed_facts or fields

    transformer = Transformer(original, runner.options, seed)
    baseline_text = "\n".join(expected)

    def restore_glob(glob: str) -> str:
        return glob if glob in baseline_text else transformer.renamer.restore_names(glob)

    def check_variant(name: str, transformations: list[Transformation]) -> list[str]:
        variant, directory = transformer.create_variant(transformations), workspace / name
        shutil.copytree(original, directory, symlinks=True, copy_function=link_file)
        for module in transformer.modules:
            (directory / module.path).unlink()
        for path, text in variant.texts.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_text(text, encoding="utf-8")
        actual = Counter(iter_facts(runner.run_analysis(directory), variant, restore_glob))
        return list_differences(expected, actual)

    # One run covers every transformation. Separate runs only attribute a difference.
    if combined := check_variant("combined", list(Transformation)):
        separate = {kind.value: check_variant(kind.value, [kind]) for kind in Transformation}
        differences |= {name: lines for name, lines in separate.items() if lines} or {
            "combined": combined
        }
    return differences


def link_file(source: str, destination: str) -> None:
    Path(destination).hardlink_to(source)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, metavar="BINARY", help="the redislint executable")
    parser.add_argument("trees", type=Path, nargs="+", metavar="TREE", help="a project's directory")
    parser.add_argument("--seed", type=int, default=1, help="selects the new names and comments")
    parser.add_argument(
        "--limits", type=int, default=2, metavar="COUNT", help="how many limits to lower in turn"
    )
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        help="an argument for redislint, such as --option=--profile=prod; may be repeated",
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIRECTORY",
        help="keep the copies of each tree with a difference in a subdirectory of DIRECTORY",
    )
    args = parser.parse_args()
    runner = Runner(args.binary.resolve(), args.option)
    status = 0
    for tree in args.trees:
        try:
            with tempfile.TemporaryDirectory() as workspace:
                differences = check_tree(runner, tree, Path(workspace), args.seed, args.limits)
                if differences and args.keep:
                    shutil.copytree(workspace, args.keep / tree.name, symlinks=True)
        except (OSError, RunError) as error:
            print(f"{tree}: error: {error}", file=sys.stderr)
            status = 2
            continue
        print(f"{tree}: {'differs' if differences else 'invariant'}")
        for name, lines in differences.items():
            status = max(status, 1)
            print(f"  {name}: {len(lines)} differences")
            print(*(f"    {line}" for line in lines[:MAX_PRINTED_DIFFERENCES]), sep="\n")
        sys.stdout.flush()
    return status


if __name__ == "__main__":
    sys.exit(main())
