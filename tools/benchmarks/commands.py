#!/usr/bin/env python3
"""Time each command and Python call from start to end, at one size and at ten times that size.

Every run is a new process with mmda's cache empty. Where stock MMDetection has the same job, the sides take turns.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import command_jobs

from mmda.report.ablation import as_markdown

SIZES = {
    "train": (20, 200),
    "start": (1000, 10_000),
    "test": (20, 200),
    "predict": (20, 200),
    "adapt": (10, 100),
    "check": (1000, 10_000),
    "score": (1000, 10_000),
    "export": (1,),
    "report": (2, 20),
}
ROUNDS, ENOUGH_SECONDS = 3, 45  # a long job gets fewer rounds
STOCK = Path(__file__).resolve().with_name("stock_commands.py")
CALL = """
import json, pathlib, sys, time
from mmda import apis
(name, *arguments), keywords = json.loads(sys.argv[1])
call = getattr(apis, name)
started = time.perf_counter()
call(*arguments, **keywords)
pathlib.Path("seconds").write_text(str(time.perf_counter() - started))
"""


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak MB of the largest process."""
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    with tempfile.TemporaryDirectory(dir=".") as cache, open("log", "w") as log:
        started, environment = time.perf_counter(), os.environ | {"MMDA_CACHE_DIR": os.path.abspath(cache)}
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log, env=environment)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    if child.returncode:
        sys.exit(f"{arguments} failed:\n{Path('log').read_text()[-3000:]}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(name: str, size: int) -> dict:
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at this process's, so that must stay low
        job = pool.submit(getattr(command_jobs, name), size).result()
    rounds, started = [], time.perf_counter()
    while len(rounds) < ROUNDS and time.perf_counter() - started < ENOUGH_SECONDS:
        row = {}
        if job.stock:
            row["stock_seconds"], row["stock_peak_memory_mb"] = run(STOCK, *job.stock)
        row["mmda_seconds"], row["mmda_peak_memory_mb"] = run(*job.command)
        run("-c", CALL, json.dumps([job.call, job.keywords or {}]))
        rounds.append(row | {"call_seconds": float(Path("seconds").read_text())})
    return {"job": name, "size": size, "rounds": len(rounds)} | {
        key: statistics.median(row[key] for row in rounds) for key in rounds[0]
    }


def cells(row: dict) -> dict:
    stock, ours, memory = row.get("stock_seconds"), row["mmda_seconds"], f"{row['mmda_peak_memory_mb']:.0f}"
    return {
        "Job": row["job"],
        "Size": f"{row['size']:,}",
        "Stock s": stock and f"{stock:.1f}",
        "Command s": f"{ours:.1f}",
        "Ratio": stock and f"{stock / ours:.1f}x",
        "Python call s": f"{row['call_seconds']:.1f}",
        "Peak MB, stock / mmda": f"{row['stock_peak_memory_mb']:.0f} / {memory}" if stock else memory,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--json", action="store_true", help="print the rows as JSON")
    args, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as root:
        os.chdir(root)
        print("Drawing the images, and training a model to run", file=sys.stderr)
        command_jobs.write_inputs(Path(root))
        run(STOCK, "configure", root)
        run(*command_jobs.train(100).command)
        Path("out").rename("trained")
        for name in args.jobs:
            for size in SIZES[name]:
                print(f"Timing {name}, {size}", file=sys.stderr)
                rows.append(measure(name, size))
    print(json.dumps(rows, indent=2) if args.json else as_markdown([cells(row) for row in rows]))


if __name__ == "__main__":
    main()
