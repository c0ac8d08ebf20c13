#!/usr/bin/env python3
"""Time mmda against stock MMDetection, side by side.

Each side runs in a process of its own, so that its peak memory is its own, and the sides take turns.
Stock is timed at its defaults, and tuned. mmda is timed at its defaults and, where that differs, in float32 too.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import torch

from mmda.models.precision import choose_precision, default_device
from mmda.report.ablation import as_markdown

# job: {case: timed rounds}
CASES = {
    "train": {"c4": 3, "fpn": 3, "small": 12},
    "predict": {"image small": 30, "folder small": 3, "image 2048x1024": 4, "folder 2048x1024": 2},
    "load": {"2048x1024": 5},
    "score": {"500 images": 3, "5000 images": 1},
}
# Calls in one turn, for every side. A short step just after another process's turn starts cold, as none in a run does.
IN_A_ROW = {"small": 7}


def serve(pipe: Connection, job: str, *arguments: object) -> None:
    os.dup2(2, 1)  # MMDetection and pycocotools print
    multiprocessing.set_start_method("fork", force=True)  # as MMDetection sets it for loader workers
    import speed_jobs

    from mmda.pipeline.results import peak_memory_mb

    call = getattr(speed_jobs, job)(*arguments)
    pipe.send(None)
    while request := pipe.recv():
        if request == "time":
            started = time.perf_counter()
            call()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            pipe.send(time.perf_counter() - started)
        elif request == "memory":
            pipe.send(torch.cuda.max_memory_allocated() / 2**20 if torch.cuda.is_available() else peak_memory_mb())
        else:
            pipe.send(speed_jobs.floor_seconds(call))


class Side:
    def __init__(self, *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, *arguments))
        self.process.start()
        theirs.close()
        self.pipe.recv()

    def ask(self, request: str) -> float:
        self.pipe.send(request)
        return self.pipe.recv()

    def turn(self, request: str, case: str) -> float:
        return statistics.median(self.ask(request) for _ in range(IN_A_ROW.get(case, 1)))

    def close(self) -> None:
        self.pipe.send(None)
        self.process.join()


def measure(root: Path, job: str, case: str, compiled: bool) -> list[dict]:
    settings: dict[str, dict] = {"default": {}}
    if job in ("train", "predict"):
        if choose_precision("auto", default_device()) != "float32":
            settings["float32"] = {"precision": "float32"}
        if torch.cuda.is_available():
            settings["amp"] = {"precision": "amp"}
    if job == "train" and compiled:
        settings["compiled"] = {"compile": True}
    baselines = ["stock", "tuned"] if job in ("train", "predict") else ["stock"]
    sides = {name: Side(job, name, root, case, {}) for name in baselines}
    sides |= {name: Side(job, "mmda", root, case, options) for name, options in settings.items()}
    warmup = {name: side.ask("time") for name, side in sides.items()}
    rounds = [{name: side.turn("time", case) for name, side in sides.items()} for _ in range(CASES[job][case])]
    seconds = {name: statistics.median(each[name] for each in rounds) for name in sides}
    memory = {name: side.ask("memory") for name, side in sides.items()}
    rows = [
        {
            "job": job,
            "case": case,
            "precision": settings[name].get("precision", "default"),
            "compiled": name == "compiled",
            "stock_seconds": seconds["stock"],
            "tuned_stock_seconds": seconds[baselines[-1]],
            "mmda_seconds": seconds[name],
            "floor_seconds": sides[name].turn("floor", case) if job == "train" else None,
            "stock_peak_memory_mb": memory["stock"],
            "mmda_peak_memory_mb": memory[name],
            "stock_warmup_seconds": warmup["stock"],
            "mmda_warmup_seconds": warmup[name],
        }
        for name in settings
    ]
    for side in sides.values():
        side.close()
    return rows


def cells(row: dict) -> dict:
    stock, ours, floor = row["stock_seconds"], row["mmda_seconds"], row["floor_seconds"]
    return {
        "Job": row["job"],
        "Case": row["case"],
        "Precision": row["precision"] + (", compiled" if row["compiled"] else ""),
        "Tuned stock s": f"{row['tuned_stock_seconds']:.3f}",
        "mmda s": f"{ours:.3f}",
        "Ratio": f"{row['tuned_stock_seconds'] / ours:.1f}x",
        "To untuned stock": f"{stock / ours:.1f}x",
        "Over floor": floor and f"{ours / floor:.2f}x",
        "Peak MB, stock / mmda": f"{row['stock_peak_memory_mb']:.0f} / {row['mmda_peak_memory_mb']:.0f}",
        "First call s": f"{row['stock_warmup_seconds']:.2f} / {row['mmda_warmup_seconds']:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--cases", nargs="+", help="only the cases whose names contain one of these")
    parser.add_argument("--compiled", action="store_true", help="also time the training step with compile=True")
    parser.add_argument("--untrained", action="store_true", help="random backbones, so that nothing is downloaded")
    parser.add_argument("--json", action="store_true", help="print the rows as JSON")
    args = parser.parse_args()
    import speed_jobs

    rows = []
    with tempfile.TemporaryDirectory() as root:
        os.environ |= {"MMDA_CACHE_DIR": root, "MMDA_UNTRAINED": "1" * args.untrained}
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(root, "compiled")  # so that the first call compiles
        speed_jobs.write_inputs(Path(root))
        for job in args.jobs:
            for case in CASES[job]:
                if not args.cases or any(part in case for part in args.cases):
                    print(f"Timing {job}, {case}", file=sys.stderr)
                    rows += measure(Path(root), job, case, args.compiled)
    print(json.dumps(rows, indent=2) if args.json else as_markdown([cells(row) for row in rows]))


if __name__ == "__main__":
    main()
