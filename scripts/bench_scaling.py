#!/usr/bin/env python3
"""Checks that ten times the input costs each interface at most 12 times the time and memory.

    scripts/bench_scaling.py target/release/redislint [SHAPE...]

Generates projects of several shapes, each at two sizes, and runs the commands of
`bench_interfaces.py` on them. Prints a Markdown table with the growth of `check` and of the other
command that grows most. The exit status is 1 if one grows more than 12 times.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from bench import Tool
from bench_interfaces import measure_tools, prepare_interfaces

MAX_GROWTH = 12
PYTHON_HEADER = "import redis\n\nclient = redis.Redis()\n"
# A write without a TTL, and a write whose separate EXPIRE has a fix.
PYTHON_FUNCTION = """
def save{n}(user_id, value):
    client.set(f"shop:cart{n}:{user_id}", value)
    client.set(f"shop:session{n}:{user_id}", value)
    client.expire(f"shop:session{n}:{user_id}", 60)
"""
JAVA_HEADER = "import redis.clients.jedis.Jedis;\nclass Store { Jedis client;"
JAVA_METHOD = ' void save{n}(long id, String value) { client.set("shop:cart{n}:" + id, value); }'

type Files = dict[str, str]


def repeat_text(template: str, count: int) -> str:
    return "".join(template.replace("{n}", str(index)) for index in range(count))


def repeat_files(templates: Files, count: int) -> Files:
    return {
        path.replace("{n}", str(index)): text.replace("{n}", str(index))
        for index in range(count)
        for path, text in templates.items()
    }


def generate_module(body: str) -> Files:
    return {"shop/store.py": PYTHON_HEADER + body}


def generate_nested_conditions(count: int) -> Files:
    depth = count // 40
    conditions = repeat_text('if (id > {n}) { client.set("shop:cart{n}:" + id, "");\n', depth)
    method = f"void save(long id) {{\n{conditions}{'}' * depth}}}"
    return {"shop/Store.java": f"{JAVA_HEADER} {method} }}"}


SHAPES: dict[str, Callable[[int], Files]] = {
    "python-files": lambda count: repeat_files(
        {"shop/store{n}.py": PYTHON_HEADER + PYTHON_FUNCTION}, count
    ),
    "java-files": lambda count: repeat_files(
        {
            "shop/Store{n}.java": JAVA_HEADER.replace("Store", "Store{n}")
            + JAVA_METHOD.replace("save{n}", "save")
            + "}"
        },
        count,
    ),
    "services": lambda count: repeat_files(
        {"shop{n}/store{n}.py": PYTHON_HEADER + PYTHON_FUNCTION, "shop{n}/redislint.toml": ""},
        count // 10,
    ),
    "python-file": lambda count: generate_module(repeat_text(PYTHON_FUNCTION, count)),
    "java-file": lambda count: {
        "shop/Store.java": JAVA_HEADER + repeat_text(JAVA_METHOD + "\n", count) + "}"
    },
    "kotlin-file": lambda count: {
        "shop/Store.kt": "import redis.clients.jedis.Jedis\nclass Store(val client: Jedis) {\n"
        + repeat_text('fun save{n}(id: Long) { client.set("shop:cart{n}:$id", "") }\n', count)
        + "}\n"
    },
    "go-file": lambda count: {
        "shop/store.go": 'package shop\nimport "github.com/go-redis/redis"\n'
        + repeat_text(
            'func Save{n}(c *redis.Client, id string) { c.Set("shop:cart{n}:"+id, "", 0) }\n', count
        )
    },
    "typescript-file": lambda count: {
        "shop/store.ts": 'import Redis from "ioredis";\nconst client = new Redis();\n'
        + repeat_text(
            'export function save{n}(id: string) { client.set(`shop:cart{n}:${id}`, ""); }\n', count
        )
    },
    "one-line": lambda count: {
        "shop/Store.java": JAVA_HEADER + repeat_text(JAVA_METHOD, count) + "}"
    },
    "one-function": lambda count: generate_module(
        "def save(user_id):\n"
        + repeat_text('    client.set(f"shop:cart{n}:{user_id}", 1)\n', count)
    ),
    "one-family": lambda count: generate_module(
        repeat_text('def save{n}(user_id):\n    client.set(f"shop:cart:{user_id}", 1)\n', count)
    ),
    "one-wrapper": lambda count: generate_module(
        'def put(key):\n    client.set("shop:" + key, 1)\n'
        + repeat_text('def save{n}(user_id):\n    put(f"cart{n}:{user_id}")\n', count)
    ),
    "suppressions": lambda count: generate_module(
        repeat_text(
            'def save{n}():\n    client.set("shop:cart:{n}", 1)'
            "  # redislint: ignore[missing-ttl, long-key] reason\n",
            count,
        )
    ),
    "nesting": generate_nested_conditions,
}


def measure_project(args: argparse.Namespace, files: Files) -> list[Tool]:
    with tempfile.TemporaryDirectory() as directory:
        for name, text in files.items():
            path = Path(directory, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        tools = prepare_interfaces(str(args.binary.resolve()), Path(directory), args.runs)
        return measure_tools(tools[:1] if args.check_only else tools, Path(directory))


def compute_growth(pair: tuple[Tool, Tool]) -> float:
    small, large = pair
    time_growth = median(large.cpu_seconds) / median(small.cpu_seconds)
    return max(time_growth, large.peak_kb / small.peak_kb)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("shapes", nargs="*", choices=SHAPES, help="the default is all of them")
    parser.add_argument("--size", type=int, default=600, help="functions in the smaller project")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--check-only", action="store_true", help="time no other command")
    args = parser.parse_args()

    print("| Shape | Command | CPU s | At ten times the size | MB | Growth |")
    print("| --- | --- |" + " ---: |" * 4)
    status = 0
    for shape in args.shapes or SHAPES:
        sizes = (args.size, 10 * args.size)
        results = (measure_project(args, SHAPES[shape](size)) for size in sizes)
        pairs = list(zip(*results, strict=True))
        for small, large in [pairs[0], *sorted(pairs[1:], key=compute_growth)[-1:]]:
            growth = compute_growth((small, large))
            cells = [f"{median(tool.cpu_seconds):.3f}" for tool in (small, large)]
            cells += [str(large.peak_kb // 1024), f"{growth:.1f}"]
            print(f"| {shape} | {large.name} | {' | '.join(cells)} |", flush=True)
            status |= growth > MAX_GROWTH
    return status


if __name__ == "__main__":
    sys.exit(main())
