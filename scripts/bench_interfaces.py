#!/usr/bin/env python3
"""Times each command and format of redislint on the trees that it is given.

    scripts/bench_interfaces.py target/release/redislint fixtures/demo TREE...

Works on a copy of each tree, in a git repository with one staged edit. The commands are
interleaved. Prints a Markdown table of median CPU times (user plus system) and of peak memory.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from bench import Tool, run_commands

CHECK_FORMATS = ["concise", "json", "sarif", "github", "gitlab"]
INVENTORY_FORMATS = ["table", "json", "csv", "markdown", "globs", "html"]
GIT = ["git", "-c", "core.compression=0", "-c", "gc.auto=0"]
GIT += ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
RESTORE_WORK_TREE = [[*GIT, "checkout", "."], [*GIT, "clean", "--force"]]


def prepare_interfaces(binary: str, tree: Path, run_count: int) -> list[Tool]:
    """Commits `tree`, stages an edit to a file that uses Redis, and lists the commands to time."""
    run_commands([[*GIT, "init"], [*GIT, "add", "."], [*GIT, "commit", "-m", "Import"]], tree)
    command = [binary, "inventory", "--format", "json"]
    output = subprocess.check_output(command, cwd=tree, stderr=subprocess.DEVNULL)
    call = json.loads(output)["calls"][0]
    with (tree / call["path"]).open("a") as file:
        file.write("\n")
    run_commands([[*GIT, "add", call["path"]]], tree)

    def create_tool(arguments: str, *operands: str) -> Tool:
        return Tool(f"`{arguments}`", [binary, *arguments.split(), *operands], run_count)

    fix, update, apply_baseline = map(
        create_tool, ["check --fix --unsafe-fixes", "check --update-baseline", "check"]
    )
    apply_baseline.name += ", with a baseline"
    apply_baseline.setup_commands = [update.command]
    for tool in (fix, update, apply_baseline):
        tool.cleanup_commands = RESTORE_WORK_TREE
    return [
        create_tool("check"),
        *(create_tool(f"check --format {name}") for name in CHECK_FORMATS),
        update,
        apply_baseline,
        create_tool("check --since HEAD"),
        create_tool("check --hook", call["path"]),
        create_tool("check --library", str(Path(call["path"]).parent)),
        create_tool("check --diff --unsafe-fixes"),
        fix,
        *(create_tool(f"inventory --format {name}") for name in INVENTORY_FORMATS),
        create_tool("explain", f"{call['path']}:{call['line']}"),
    ]


def measure_tools(tools: list[Tool], tree: Path) -> list[Tool]:
    for _ in range(tools[0].run_count):
        for tool in tools:
            tool.measure_run(tree)
    return tools


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("trees", type=Path, nargs="+", metavar="tree")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    columns = []
    for tree in args.trees:
        with tempfile.TemporaryDirectory() as directory:
            ignore_git = shutil.ignore_patterns(".git")
            shutil.copytree(tree, directory, symlinks=True, ignore=ignore_git, dirs_exist_ok=True)
            tools = prepare_interfaces(str(args.binary.resolve()), Path(directory), args.runs)
            columns.append(measure_tools(tools, Path(directory)))
    print(f"| Command | {' | '.join(f'{tree.name}, CPU s | MB' for tree in args.trees)} |")
    print("| --- |" + " ---: | ---: |" * len(args.trees))
    for row in zip(*columns, strict=True):
        cells = [f"{median(tool.cpu_seconds):.2f} | {tool.peak_kb // 1024}" for tool in row]
        print(f"| {row[0].name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
