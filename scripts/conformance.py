#!/usr/bin/env python3
"""Run the programs in fixtures/conformance against a real Redis, and record their commands.

Requires Redis 8, Maven, JDK 25, Go 1.27 and the packages in fixtures/conformance/requirements.txt.
`cargo test --test conformance` compares redislint with the recordings.
"""

import annotationlib
import inspect
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import redis
from django_redis.cache import RedisCache  # type: ignore[import-untyped,unused-ignore]

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "conformance"
KEYLESS_COMMANDS = {"KEYS", "SCAN", "FLUSHDB", "FLUSHALL"}
# Not the program's keys: Redisson reads two when it connects, and takes a latch on a timer.
INCIDENTAL_KEY = re.compile(r"test[12]$|redisson__execute_task_once_latch")
# Text that differs between runs: UUIDs, MD5 digests, and the ids of Redisson and Django.
RANDOM_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(?<=\.cache)[0-9a-z]{32}")
KEY_PARAMETERS = {
    "name",
    "names",
    "key",
    "keys",
    "key1",
    "src",
    "source",
    "dest",
    "first_list",
    "streams",
    "mapping",
}


class MonitoredCommand(NamedTuple):
    is_in_script: bool
    words: list[bytes]


@contextmanager
def start_server(directory: Path) -> Iterator[int]:
    """Start an empty Redis on a free loopback port, and yield the port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not any("Ready to accept" in line for line in process.stdout or []):
                sys.exit("redis-server did not start")
            yield port
        finally:
            process.terminate()


def monitor_program(port: int, command: list[str], directory: Path) -> Iterator[MonitoredCommand]:
    """Run `command` with `port` as its last argument, and yield each command that Redis receives."""
    end_marker = f"end-{time.time_ns()}".encode()
    with (
        socket.create_connection(("127.0.0.1", port), timeout=60) as monitor,
        monitor.makefile("rb") as lines,
    ):
        monitor.sendall(b"MONITOR\r\n")
        lines.readline()
        subprocess.run([*command, str(port)], cwd=directory, check=True, timeout=300)
        redis.Redis("127.0.0.1", port).echo(end_marker)
        for line in lines:
            if end_marker in line:
                return
            origin, _, quoted = line.partition(b"] ")
            words = re.findall(rb'"((?:[^"\\]|\\.)*)"', quoted)
            yield MonitoredCommand(
                origin.endswith(b" lua"),
                [word.decode("unicode_escape").encode("latin-1") for word in words],
            )


def record_program(command: list[str], directory: Path, temporary_directory: Path) -> str:
    """Return one line for each key: its final type and TTL, and the commands that named it."""
    with start_server(temporary_directory) as port:
        monitored = list(monitor_program(port, command, directory))
        client: Any = redis.Redis("127.0.0.1", port)
        client.set_response_callback("COMMAND", lambda reply: reply)
        commands_by_key: dict[bytes, dict[str, None]] = {}
        for is_in_script, words in monitored:
            name = words[0].decode().upper()
            for key in [b""] if name in KEYLESS_COMMANDS else list_command_keys(client, words):
                commands_by_key.setdefault(key, {})[f"lua:{name}" if is_in_script else name] = None
        # A script may write keys that it did not declare.
        if unrecorded_keys := set(client.scan_iter()) - commands_by_key.keys():
            sys.exit(f"no command was recorded for the keys {unrecorded_keys}")
        rows = []
        for key, names in commands_by_key.items():
            ttl = {-2: "-", -1: "no-ttl"}.get(client.ttl(key), "ttl")
            text = RANDOM_ID.sub("<id>", repr(key)[2:-1]) or "-"
            if not INCIDENTAL_KEY.match(text):
                columns = [text, client.type(key).decode(), ttl, " ".join(names)]
                rows.append("\t".join(columns) + "\n")
        return "".join(sorted(rows))


def list_command_keys(client: Any, words: list[bytes]) -> list[bytes]:
    try:
        return list(client.execute_command("COMMAND", "GETKEYS", *words))
    except redis.ResponseError:  # The command names no key.
        return []


def list_python_methods() -> Iterator[str]:
    """Yield one line for each class, with its public methods that take a key."""
    client: Any = redis.Redis()  # It connects only when it sends a command.
    modules = ["json", "ts", "bf", "cf", "cms", "topk", "tdigest", "vset"]
    classes = {"redis.Redis": type(client), "django.core.cache.cache": RedisCache}
    classes |= {f"redis.Redis#{name}": type(getattr(client, name)()) for name in modules}
    for name, owner in classes.items():
        methods = []
        for method, function in inspect.getmembers(owner, inspect.isfunction):
            # Some of redis-py's annotations cannot be evaluated.
            signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
            takes_key = owner is RedisCache or not KEY_PARAMETERS.isdisjoint(signature.parameters)
            if takes_key and not method.startswith("_"):
                methods.append(method)
        yield " ".join([name, *methods]) + "\n"


def resolve_class_path(temporary_directory: Path) -> str:
    output_file = temporary_directory / "class-path"
    command = ["mvn", "-q", "-B", "dependency:build-classpath", f"-Dmdep.outputFile={output_file}"]
    subprocess.run(command, cwd=FIXTURES, check=True)
    return output_file.read_text()


def install_node_packages(directory: Path) -> None:
    if (directory / "package.json").exists():
        subprocess.run(["npm", "install", "--no-package-lock"], cwd=directory, check=True)


def build_program(directory: Path, class_path: str, output_directory: Path) -> list[str]:
    """Compile the program in `directory` unless it is Python, and return the command that runs it."""
    if (go_source := directory / "main.go").exists():
        executable = output_directory / "main"
        subprocess.run(["go", "build", "-o", executable, go_source], cwd=FIXTURES, check=True)
        return [str(executable)]
    if (directory / "main.py").exists():
        return [sys.executable, "main.py"]
    if entry_point := next(directory.glob("main.*[jt]s"), None):
        for package_directory in (FIXTURES, directory):
            install_node_packages(package_directory)
        return ["node", entry_point.name]
    if (directory / "Main.kt").exists():
        compiler = ["java", "-cp", class_path, "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler"]
        compiler += ["-no-stdlib", "-jvm-target", "25"]
        sources = [directory / "Main.kt"]
    else:
        compiler = ["javac", "--release", "25", "-parameters"]
        sources = list(directory.rglob("*.java"))
    options = ["-nowarn", "-cp", class_path, "-d", str(output_directory)]
    subprocess.run([*compiler, *options, *sources], check=True)
    return ["java", "-cp", f"{output_directory}{os.pathsep}{class_path}", "Main"]


def main() -> None:
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    with tempfile.TemporaryDirectory() as temporary_name:
        temporary_directory = Path(temporary_name)
        class_path = resolve_class_path(temporary_directory)

        programs = sys.argv[1:] or sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())
        for name in programs:
            command = build_program(FIXTURES / name, class_path, temporary_directory / name)
            recording = record_program(command, FIXTURES / name, temporary_directory)
            (FIXTURES / name / "recording.tsv").write_text(recording)
            print(f"recorded {name}")

        class_names = (FIXTURES / "classes.txt").read_text().split()
        java_methods = subprocess.check_output(
            ["java", "-cp", class_path, FIXTURES / "Methods.java", *class_names], text=True
        )
        python_methods = "".join(list_python_methods())
        go_methods = subprocess.check_output(["go", "run", "methods.go"], cwd=FIXTURES, text=True)
        install_node_packages(FIXTURES)
        node_methods = subprocess.check_output(["node", "methods.js"], cwd=FIXTURES, text=True)
        methods = java_methods + python_methods + go_methods + node_methods
        (FIXTURES / "methods.txt").write_text(methods)


if __name__ == "__main__":
    main()
