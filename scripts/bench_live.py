#!/usr/bin/env python3
"""Times audit and purge beside redis-cli, on a server that this script starts on loopback.

Needs a release build, and a redis-cli that has --count (7.4 or later).
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

FAMILY_COUNT = 20
FILL_BATCH_SIZE = 100_000

# Four keys in five belong to other teams. Half of the service's families are hashes.
FILL_SCRIPT = """
for i = ARGV[1], ARGV[2] do
  local n, value = math.floor(i / 5), 'a value of a typical length, ' .. i
  if i % 5 > 0 then
    if ARGV[3] == 'all' then redis.call('SET', 'team' .. n % 40 .. ':item:' .. i, value) end
  elseif n % 2 == 0 then redis.call('SET', 'shop:f' .. n % 20 .. ':' .. n, value, 'EX', 86400)
  else redis.call('HSET', 'shop:f' .. n % 20 .. ':' .. n, 'name', value, 'count', n) end
end
"""
FILL_SET_SCRIPT = (
    "for i = ARGV[1], ARGV[2] do redis.call('SADD', 'shop:members', 'member:' .. i) end"
)


@dataclass
class Benchmark:
    cli: str
    redislint: str
    port: int
    directory: Path
    run_count: int

    def run_redis(self, *arguments: str) -> str:
        command = [self.cli, "-e", "-p", str(self.port), *arguments]
        return subprocess.check_output(command, text=True).strip()

    def fill_keys(self, script: str, count: int, owner: str = "all") -> None:
        for first in range(0, count, FILL_BATCH_SIZE):
            last = min(count, first + FILL_BATCH_SIZE) - 1
            self.run_redis("EVAL", script, "0", str(first), str(last), owner)

    def assert_reply(self, expected: int, *arguments: str) -> None:
        if (actual := int(self.run_redis(*arguments))) != expected:
            sys.exit(f"{' '.join(arguments)} returned {actual}; expected {expected}")

    def format_command(self, arguments: str) -> str:
        return f"exec {self.redislint} {arguments} --url redis://127.0.0.1:{self.port}"

    def format_purge_command(self, options: str) -> str:
        return self.format_command(f"purge shop.json --owns shop: --apply {options}")

    def measure_command(self, command: str) -> tuple[float, float]:
        """Returns the seconds and the peak megabytes of a shell command."""
        start = time.perf_counter()
        process = subprocess.Popen(
            command, shell=True, cwd=self.directory, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        bytes_per_unit = 1 if sys.platform == "darwin" else 1024
        return time.perf_counter() - start, usage.ru_maxrss * bytes_per_unit / 1e6

    def compare_commands(
        self, commands: dict[str, str], set_up: Callable[[], None], expected_key_count: int
    ) -> None:
        """Runs the commands in turn, and prints each median against that of the first."""
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(self.run_count):
            for name, command in commands.items():
                set_up()
                times[name].append(self.measure_command(command)[0])
                self.assert_reply(expected_key_count, "DBSIZE")
        medians = {name: statistics.median(seconds) for name, seconds in times.items()}
        baseline = next(iter(medians.values()))
        for name, median in medians.items():
            print(f"{name:44} {median:6.2f} s {baseline / median:5.1f}x", flush=True)


def measure_speed(bench: Benchmark) -> None:
    key_count, cli = 1_000_000, f"{bench.cli} -p {bench.port}"
    bench.fill_keys(FILL_SCRIPT, key_count)
    audits = {
        "redis-cli --memkeys --count 1000": f"{cli} --memkeys --count 1000",
        "audit": bench.format_command("audit shop.json"),
        "audit --exact": bench.format_command("audit shop.json --exact"),
    }
    bench.compare_commands(audits, lambda: None, key_count)

    def refill_keys() -> None:
        (bench.directory / "backup").unlink(missing_ok=True)
        bench.fill_keys(FILL_SCRIPT, key_count, "ours")
        time.sleep(2)

    scan_commands = (
        f"{cli} --scan --count 1000 --pattern 'shop:f{family}:*' | xargs {cli} unlink"
        for family in range(FAMILY_COUNT)
    )
    purges = {"redis-cli --scan | xargs, for each family": "; ".join(scan_commands)}
    for backup in ("--no-backup", "--backup backup"):
        for idle in ("--min-idle 0", "--min-idle 1s"):
            purges[f"purge {backup} {idle}"] = bench.format_purge_command(f"{backup} {idle}")
    bench.compare_commands(purges, refill_keys, key_count * 4 // 5)


def measure_big_key(bench: Benchmark) -> None:
    member_count = 5_000_000
    bench.fill_keys(FILL_SET_SCRIPT, member_count)
    bench.run_redis("CONFIG", "SET", "slowlog-log-slower-than", "1000", "slowlog-max-len", "100000")
    for name, command, expected_member_count in (
        ("purge", bench.format_purge_command("--min-idle 0 --backup backup"), 0),
        ("restore", bench.format_command("restore backup"), member_count),
    ):
        bench.run_redis("SLOWLOG", "RESET")
        seconds, _ = bench.measure_command(command)
        log = json.loads(bench.run_redis("--json", "SLOWLOG", "GET", "-1"))
        slowest = max((entry[2] for entry in log), default=1000) / 1000
        bench.assert_reply(expected_member_count, "SCARD", "shop:members")
        print(f"{name} of a {member_count:,}-member set: {seconds:.1f} s, slowest {slowest:.1f} ms")


def measure_memory(bench: Benchmark) -> None:
    key_count = 10_000_000
    bench.fill_keys(FILL_SCRIPT, key_count)
    for name, command, expected_key_count in (
        ("audit", bench.format_command("audit shop.json"), key_count),
        ("purge", bench.format_purge_command("--min-idle 0 --backup backup"), key_count * 4 // 5),
        ("restore", bench.format_command("restore backup"), key_count),
    ):
        seconds, megabytes = bench.measure_command(command)
        bench.assert_reply(expected_key_count, "DBSIZE")
        print(
            f"{name} among {key_count:,} keys: {seconds:.1f} s, peak {megabytes:.0f} MB", flush=True
        )


def build_inventory() -> str:
    use = {"path": "shop.py", "line": 1, "command": "SET", "access": "write", "client": "redis-py"}
    types_by_glob = {f"shop:f{n}:*": "hash" if n % 2 else "string" for n in range(FAMILY_COUNT)}
    families = [
        {"pattern": glob, "glob": glob, "prefix": glob.rstrip("*"), "types": [key_type]}
        | {"ttl": "never", "uses": [use]}
        for glob, key_type in (types_by_glob | {"shop:members": "set"}).items()
    ]
    return json.dumps({"schema": 1, "generator": "bench_live.py", "keys": families})


@contextmanager
def start_server(program: str) -> Iterator[tuple[int, Path]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        log = Path(name, "log")
        log.touch()
        options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", str(log)]
        with subprocess.Popen([program, *options], cwd=name) as process:
            try:
                while "Ready to accept" not in log.read_text():
                    if process.poll() is not None:
                        sys.exit(log.read_text())
                    time.sleep(0.05)
                yield port, Path(name)
            finally:
                process.kill()


def main() -> None:
    benchmarks = {"speed": measure_speed, "big-key": measure_big_key, "memory": measure_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=benchmarks, action="append")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--redis-server", default="redis-server")
    parser.add_argument("--redis-cli", default="redis-cli")
    default_binary = Path(__file__).parent.parent / "target/release/redislint"
    parser.add_argument("--redislint", type=Path, default=default_binary)
    args = parser.parse_args()

    usage = subprocess.run([args.redis_cli, "--help"], capture_output=True, text=True, check=False)
    if "--count" not in usage.stdout + usage.stderr:
        sys.exit("this redis-cli has no --count: name a newer one with --redis-cli")
    print(subprocess.check_output([args.redis_server, "--version"], text=True), end="")
    for name in args.only or benchmarks:
        with start_server(args.redis_server) as (port, directory):
            (directory / "shop.json").write_text(build_inventory())
            benchmarks[name](
                Benchmark(args.redis_cli, str(args.redislint.resolve()), port, directory, args.runs)
            )


if __name__ == "__main__":
    main()
