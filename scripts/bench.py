#!/usr/bin/env python3
"""Times redislint beside ast-grep and Semgrep on the trees that it is given.

    scripts/bench.py target/dist/redislint TREE... --ast-grep RULES.yml --semgrep RULES.yml

The commands are interleaved, so background load affects them equally. CPU time is user plus system
time, which depends less on that load than wall time does. Prints a Markdown table.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

# Semgrep takes many seconds per run.
SEMGREP_RUNS = 3


@dataclass
class Tool:
    name: str
    command: list[str]
    run_count: int
    # The working directory, if it is not the tree.
    working_directory: Path | None = None
    # Commands that run before and after each run, and are not timed.
    setup_commands: list[list[str]] = field(default_factory=list)
    cleanup_commands: list[list[str]] = field(default_factory=list)
    wall_seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_kb: int = 0

    def measure_run(self, tree: Path) -> None:
        run_commands(self.setup_commands, tree)
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            self.command, cwd=self.working_directory or tree, stdout=quiet, stderr=quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        self.wall_seconds.append(time.perf_counter() - start)
        self.cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            sys.exit(f"{self.name} failed in {tree} with status {process.returncode}")
        self.peak_kb = max(
            self.peak_kb, usage.ru_maxrss // (1024 if sys.platform == "darwin" else 1)
        )
        run_commands(self.cleanup_commands, tree)


def run_commands(commands: list[list[str]], directory: Path) -> None:
    for command in commands:
        subprocess.run(command, cwd=directory, capture_output=True, check=True)


def select_tools(args: argparse.Namespace, tree: Path, temporary_directory: Path) -> list[Tool]:
    binary = str(args.binary.resolve())
    tools = [Tool("check", [binary, "check"], args.runs)]
    for extra in args.also:
        tools.append(Tool(extra, [binary, *extra.split()], args.runs))
    if args.copies:
        ignore_git = shutil.ignore_patterns(".git")
        for copy in range(args.copies):
            shutil.copytree(
                tree, temporary_directory / f"service{copy}", symlinks=True, ignore=ignore_git
            )
        tools.append(
            Tool(f"{args.copies} copies", [binary, "check"], args.runs, temporary_directory)
        )
    if args.ast_grep:
        rules = str(args.ast_grep.resolve())
        tools.append(Tool("ast-grep", ["ast-grep", "scan", "--rule", rules, "."], args.runs))
    if args.semgrep:
        offline = ["--metrics=off", "--disable-version-check", "--quiet"]
        command = ["semgrep", "scan", *offline, "--config", str(args.semgrep.resolve()), "."]
        tools.append(Tool("Semgrep", command, min(args.runs, SEMGREP_RUNS)))
    return tools


def compare_tools(tree: Path, tools: list[Tool]) -> None:
    # Semgrep runs separately: the memory that it releases slows the next process.
    for is_separate in (False, True):
        group = [tool for tool in tools if (tool.name == "Semgrep") == is_separate]
        for _ in range(group[0].run_count + 1 if group else 0):
            for tool in group:
                tool.measure_run(tree)
    for tool in tools:
        cells = []
        for samples, check_samples in (
            (tool.wall_seconds, tools[0].wall_seconds),
            (tool.cpu_seconds, tools[0].cpu_seconds),
        ):
            # The first run only fills the page cache.
            median = statistics.median(samples[1:])
            cells += [f"{median:.3f}", f"{median / statistics.median(check_samples[1:]):.1f}"]
        cells.append(str(tool.peak_kb // 1024))
        print(f"| {tree.name} | {tool.name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("trees", type=Path, nargs="+")
    parser.add_argument("--ast-grep", type=Path, metavar="RULES")
    parser.add_argument("--semgrep", type=Path, metavar="RULES")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument(
        "--also", action="append", default=[], metavar="ARGUMENTS", help="another redislint command"
    )
    parser.add_argument(
        "--copies", type=int, metavar="N", help="also check N copies of each tree as one project"
    )
    args = parser.parse_args()

    print("| Tree | Command | Wall, s | Times `check` | CPU, s | Times `check` | Peak memory, MB |")
    print("| --- | --- |" + " ---: |" * 5)
    for tree in args.trees:
        with tempfile.TemporaryDirectory() as temporary_directory:
            compare_tools(tree, select_tools(args, tree, Path(temporary_directory)))


if __name__ == "__main__":
    main()
