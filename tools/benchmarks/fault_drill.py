#!/usr/bin/env python3
"""Kill training runs at seeded random moments, resume them, and compare model.pth with an undisturbed run's.

The runs are tiny and save at every step.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tiny_run import tiny_config, write_config, write_scenes

TOOLS = Path(__file__).resolve().parents[1]
STEPS = 12
AT_A_SAVE = 0.4  # the share of kills that wait for the next save to start
# name: method, ranks, config options
SCENARIOS = {
    "fused, workers": ("fused", 1, {"train_dataloader__num_workers": 2}),
    "aldi, accumulation": ("aldi", 1, {"optim_wrapper__accumulative_counts": 2}),
    "fused, two ranks": ("fused", 2, {}),
    "se-center, bfloat16": ("se-center", 1, {"precision": "bfloat16"}),
    "fused, accumulation": ("fused", 1, {"optim_wrapper__accumulative_counts": 2}),
}


def start(config: Path, folder: Path, ranks: int) -> subprocess.Popen:
    """Returns once the run has printed its first progress, so that no kill is spent on imports."""
    tool = (
        [sys.executable, TOOLS / "train.py", config] if ranks == 1 else ["bash", TOOLS / "dist_train.sh", config, ranks]
    )
    log = folder.with_suffix(".log")
    with log.open("w") as output:
        process = subprocess.Popen(
            [*map(str, tool), "--work-dir", str(folder), "--resume"],
            env=os.environ | {"PYTHON": sys.executable, "OMP_NUM_THREADS": "1"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    while process.poll() is None and "Training" not in log.read_text():
        time.sleep(0.01)
    return process


def finish(process: subprocess.Popen, folder: Path) -> bytes:
    if process.wait():
        sys.exit(f"A run failed:\n{folder.with_suffix('.log').read_text()}")
    return (folder / "model.pth").read_bytes()


def phase(folder: Path, method: str) -> str:
    if method == "fused" and not (folder / "target_labels.json").exists():
        return "labeller" if (folder / "source_only/model.pth").exists() else "source only"
    return "finishing" if (folder / f"iter_{STEPS}.pth").exists() else "main training"


def drill(root: Path, scenario: str, kills: int, rng: random.Random) -> Counter:
    method, ranks, options = SCENARIOS[scenario]
    options = options | {"train_cfg__max_iters": STEPS, "default_hooks__checkpoint__interval": 1}
    root = Path(tempfile.mkdtemp(dir=root))
    config = write_config(tiny_config(method, write_scenes(root), **options), root / "run.py")
    process, started = start(config, root / "undisturbed", ranks), time.time()
    expected = finish(process, root / "undisturbed")
    seconds = (root / "undisturbed/results.json").stat().st_mtime - started
    tally: Counter = Counter()
    while tally["kills"] < kills:
        folder = root / f"run{tally['runs']}"
        process = start(config, folder, ranks)
        while tally["kills"] < kills and not (folder / "model.pth").exists():
            time.sleep(rng.uniform(0, seconds / 4))
            if rng.random() < AT_A_SAVE:
                while process.poll() is None and not any(folder.rglob("*.partial")):
                    time.sleep(0.001)
            if process.poll() is not None:
                break
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            tally.update({"kills": 1, f"kills in {phase(folder, method)}": 1})
            tally["kills inside a save"] += any(folder.rglob("*.partial"))
            process = start(config, folder, ranks)
        tally.update({"runs": 1, "identical": finish(process, folder) == expected})
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="in all, shared among the scenarios")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, total = random.Random(args.seed), Counter()
    with tempfile.TemporaryDirectory() as root:
        os.environ["MMDA_CACHE_DIR"] = root
        for number, scenario in enumerate(args.scenarios):
            tally = drill(Path(root), scenario, len(range(number, args.kills, len(args.scenarios))), rng)
            print(scenario, dict(tally), file=sys.stderr)
            total.update(tally)
    print(json.dumps(total, indent=2, sort_keys=True))
    sys.exit(total["identical"] != total["runs"])


if __name__ == "__main__":
    main()
