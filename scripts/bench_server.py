#!/usr/bin/env python3
"""Times the diagnostics of `redislint server` after an edit, beside a cold `check`.

    scripts/bench_server.py target/release/redislint TREE... [--memory-edits 1000]

Each round runs `check` once and edits one file of each kind, so background load affects them
equally. An edit changes a string literal and moves every line, and is never saved. Prints Markdown
tables. Needs Linux, for `/proc`.
"""

import argparse
import itertools
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FILES_PER_KIND = 10
STRING_LITERAL = re.compile(r'"[\w:.-]+(?=")')
MEMORY_SAMPLE_COUNT = 5


class Server:
    def __init__(self, binary: Path, tree: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([binary, "server"], cwd=tree, stdin=pipe, stdout=pipe)
        self.versions = itertools.count(1)
        self.send_message("initialize", {"rootUri": tree.as_uri(), "capabilities": {}}, id=0)
        self.receive_message()
        self.send_message("initialized", {})

    def send_message(self, method: str, params: object, **fields: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def receive_message(self) -> Any:
        assert self.process.stdout
        if not (header := self.process.stdout.readline()):
            sys.exit(f"the server ended with status {self.process.wait()}")
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(int(header.split(b":")[1])))

    def wait_for_diagnostics(self, version: int) -> None:
        while self.receive_message().get("params", {}).get("version") != version:
            pass

    def open_document(self, path: Path) -> None:
        version = next(self.versions)
        document = {"uri": path.as_uri(), "languageId": "", "version": version}
        params = {"textDocument": document | {"text": path.read_text(newline="")}}
        self.send_message("textDocument/didOpen", params)
        self.wait_for_diagnostics(version)

    def edit_document(self, path: Path) -> None:
        version = next(self.versions)
        text = STRING_LITERAL.sub(rf"\g<0>_{version}", path.read_text(newline=""), count=1)
        params = {
            "textDocument": {"uri": path.as_uri(), "version": version},
            "contentChanges": [{"text": "\n" * (1 + version % 7) + text}],
        }
        self.send_message("textDocument/didChange", params)
        self.wait_for_diagnostics(version)

    def read_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")")[-1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def read_resident_mb(self) -> float:
        page_count = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return page_count * resource.getpagesize() / 1e6


@dataclass
class Timer:
    read_cpu_seconds: Callable[[], float]
    wall_seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)

    def measure_call(self, function: Callable[[Path], object], argument: Path) -> None:
        cpu_start, start = self.read_cpu_seconds(), time.perf_counter()
        function(argument)
        self.wall_seconds.append(time.perf_counter() - start)
        self.cpu_seconds.append(self.read_cpu_seconds() - cpu_start)

    def compute_averages(self) -> tuple[float, float]:
        # The kernel counts CPU time in ticks, so only a mean is precise.
        return statistics.median(self.wall_seconds), statistics.mean(self.cpu_seconds)


def read_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def select_files(binary: Path, tree: Path) -> dict[str, list[Path]]:
    """Samples the files that use a key, and their siblings that neither do nor name Redis."""
    command = [str(binary), "inventory", "--format", "json"]
    inventory = json.loads(subprocess.check_output(command, cwd=tree, stderr=subprocess.DEVNULL))
    users = {tree / use["path"] for family in inventory["keys"] for use in family["uses"]}
    siblings = {sibling for path in users for sibling in path.parent.glob(f"*{path.suffix}")}
    others = {
        path
        for path in siblings - users
        if not re.search("[rj]edis", path.read_text(), re.IGNORECASE) and "test" not in path.name
    }
    generator = random.Random(0)
    return {
        kind: generator.sample(sorted(paths), min(len(paths), FILES_PER_KIND))
        for kind, paths in {"uses Redis": users, "does not": others}.items()
        if paths
    }


def measure_tree(args: argparse.Namespace, tree: Path) -> list[float]:
    """Prints the rows of `tree` in the table of times, and returns the memory samples."""

    def run_check(directory: Path) -> None:
        result = subprocess.run([binary, "check"], cwd=directory, capture_output=True, check=False)
        if result.returncode not in (0, 1):
            sys.exit(f"check failed in {directory} with status {result.returncode}")

    binary = args.binary.resolve()
    files_by_kind = select_files(binary, tree)
    paths = [*itertools.chain(*files_by_kind.values())]
    server = Server(binary, tree)
    try:
        for path in paths:
            server.open_document(path)
        cold_timer = Timer(read_child_cpu_seconds)
        timers = {kind: Timer(server.read_cpu_seconds) for kind in files_by_kind}
        for index in range(args.rounds):
            cold_timer.measure_call(run_check, tree)
            for kind, files in files_by_kind.items():
                timers[kind].measure_call(server.edit_document, files[index % len(files)])
        cold_wall, cold_cpu = cold_timer.compute_averages()
        for kind, timer in timers.items():
            wall, cpu = timer.compute_averages()
            cells = [f"{value:.3f}" for value in (cold_wall, wall)] + [f"{wall / cold_wall:.2f}"]
            cells += [f"{value:.3f}" for value in (cold_cpu, cpu)] + [f"{cpu / cold_cpu:.2f}"]
            print(f"| {tree.name} | {kind} | {' | '.join(cells)} |", flush=True)

        samples = [server.read_resident_mb()]
        edited_paths = itertools.cycle(paths)
        for _ in range(MEMORY_SAMPLE_COUNT):
            for path in itertools.islice(edited_paths, args.memory_edits // MEMORY_SAMPLE_COUNT):
                server.edit_document(path)
            samples.append(server.read_resident_mb())
        return samples
    finally:
        server.process.kill()
        server.process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("trees", type=Path, nargs="+", metavar="tree")
    parser.add_argument("--rounds", type=int, default=FILES_PER_KIND)
    parser.add_argument(
        "--memory-edits", type=int, default=0, help="sample the memory over this many more edits"
    )
    args = parser.parse_args()

    print("| Tree | Edited file | `check`, s | Edit, s | Ratio ", end="")
    print("| `check`, CPU s | Edit, CPU s | Ratio |\n| --- | --- |" + " ---: |" * 6)
    samples_by_tree = {tree: measure_tree(args, tree) for tree in map(Path.resolve, args.trees)}
    if step := args.memory_edits // MEMORY_SAMPLE_COUNT:
        edit_counts = [str(index * step) for index in range(MEMORY_SAMPLE_COUNT + 1)]
        print(f"\n| Resident MB after edits | {' | '.join(edit_counts)} |")
        print("| --- |" + " ---: |" * len(edit_counts))
        for tree, samples in samples_by_tree.items():
            print(f"| {tree.name} | {' | '.join(f'{sample:.0f}' for sample in samples)} |")


if __name__ == "__main__":
    main()
