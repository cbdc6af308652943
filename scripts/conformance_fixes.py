#!/usr/bin/env python3
"""Apply redislint's fixes to the programs on real clients, and run both versions against Redis.

Usage: conformance_fixes.py BINARY [PROGRAM...], with npm and the requirements of conformance.py.

A fixed program must compile, and leave the same keys with the same types and TTLs. It may differ
only in the commands that a fix replaces. A program in fixtures/fixes must also print the same
output and send none of those commands. Its keys that contain `unsent` need a missing `await`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import conformance

FIX_PROGRAMS = conformance.FIXTURES.parent / "fixes"
REPLACED_COMMANDS = {"DEL", "KEYS", "SETNX", "EXPIRE", "PEXPIRE", "lua:PEXPIRE"}
# A SET with a TTL may be sent as SETEX, and Redisson sends its PEXPIRE in a script.
REMOVABLE_COMMANDS = REPLACED_COMMANDS | {"SET", "EVALSHA"}
REPLACEMENT_COMMANDS = {"UNLINK", "SCAN", "SET", "SETEX", "PSETEX"}


class Run(NamedTuple):
    output: str
    # The type and the TTL state of each key.
    states: dict[str, tuple[str, str]]
    commands: dict[str, set[str]]


def build_program(directory: Path, class_path: str, output_directory: Path) -> list[str]:
    """Compile the program in `directory`, and return the command that runs it."""
    if not (directory / "main.ts").exists():
        return conformance.build_program(directory, class_path, output_directory)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=directory, check=True)
    options = ["--noEmit", "--strict", "--skipLibCheck", "--types", "node", "--module", "nodenext"]
    subprocess.run(["node_modules/.bin/tsc", *options, "main.ts"], cwd=directory, check=True)
    return ["node", "main.ts"]


def run_program(directory: Path, class_path: str) -> Run:
    with tempfile.TemporaryDirectory() as temporary_name:
        temporary_directory = Path(temporary_name)
        command = build_program(directory, class_path, temporary_directory / "build")
        output_file = temporary_directory / "output"
        redirected = ["sh", "-c", '"$@" > "$0"', str(output_file), *command]
        recording = conformance.record_program(redirected, directory, temporary_directory)
        rows = [line.split("\t") for line in recording.splitlines()]
        return Run(
            output_file.read_text(),
            {key: (data_type, ttl) for key, data_type, ttl, _ in rows},
            {key: set(names.split()) for key, _, _, names in rows},
        )


def list_differences(before: Run, after: Run, *, is_fully_fixable: bool) -> list[str]:
    differences = []
    for key in sorted(before.states.keys() | after.states.keys()):
        old_commands, new_commands = before.commands.get(key, set()), after.commands.get(key, set())
        if "unsent" in key:
            continue
        if before.states.get(key) != after.states.get(key):
            differences.append(f"{key}: {before.states.get(key)} became {after.states.get(key)}")
        if (
            old_commands - new_commands - REMOVABLE_COMMANDS
            or new_commands - old_commands - REPLACEMENT_COMMANDS
            or (is_fully_fixable and new_commands & REPLACED_COMMANDS)
        ):
            differences.append(f"{key}: {sorted(old_commands)} became {sorted(new_commands)}")
    if is_fully_fixable and before.output != after.output:
        differences.append(f"the output {before.output!r} became {after.output!r}")
    return differences


def check_program(binary: Path, program: Path, copy: Path, class_path: str) -> list[str]:
    """Return each way in which the fixed copy of `program` breaks the promise of a fix."""
    shutil.copytree(program, copy, symlinks=True)
    is_fully_fixable = program.parent == FIX_PROGRAMS
    diff_command = [str(binary), "check", "--diff", "--unsafe-fixes"]
    diff = subprocess.run(diff_command, cwd=copy, capture_output=True, text=True, check=False)
    print(f"{program.parent.name}/{program.name}: {diff.stderr.strip() or 'nothing to fix'}")
    if diff.returncode != 1:
        return (
            [f"--diff exited with {diff.returncode}"] if diff.returncode or is_fully_fixable else []
        )
    before = run_program(copy, class_path)
    fix_command = [str(binary), "check", "--fix", "--unsafe-fixes"]
    subprocess.run(fix_command, cwd=copy, capture_output=True, check=False)
    after = run_program(copy, class_path)
    differences = list_differences(before, after, is_fully_fixable=is_fully_fixable)
    expected_count = sum(file.read_text().count(":unsent:") for file in program.glob("main.*"))
    sent_count = sum("unsent" in key for key in after.states.keys() - before.states.keys())
    if sent_count != expected_count:
        differences.append(f"{sent_count} of {expected_count} unawaited commands are now sent")
    if subprocess.run(diff_command, cwd=copy, capture_output=True, check=False).returncode:
        differences.append("a second run has more to fix")
    return differences


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    binary, names = Path(sys.argv[1]).resolve(), sys.argv[2:]
    programs = sorted([*conformance.FIXTURES.iterdir(), *FIX_PROGRAMS.iterdir()])
    programs = [path for path in programs if path.is_dir() and (not names or path.name in names)]
    if not programs:
        sys.exit(f"no program is named {' or '.join(names)}")
    difference_count = 0
    with tempfile.TemporaryDirectory() as temporary_name:
        class_path = conformance.resolve_class_path(Path(temporary_name))
        for index, program in enumerate(programs):
            copy = Path(temporary_name) / str(index)
            for difference in check_program(binary, program, copy, class_path):
                print(f"  error: {difference}")
                difference_count += 1
    sys.exit(1 if difference_count else 0)


if __name__ == "__main__":
    main()
