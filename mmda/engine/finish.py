"""The end of a run: model.pth, then scores, the verdict and the report."""

import time
from pathlib import Path
from typing import Any

from mmda.engine.files import save_json, save_tensors, save_text
from mmda.engine.health import health_warnings
from mmda.engine.model_file import read_model
from mmda.engine.results import results_content
from mmda.engine.runner import AdaptationRunner
from mmda.engine.settings import settings_digest
from mmda.engine.work_dir import MODEL
from mmda.evaluation.evidence import gather_evidence
from mmda.evaluation.predictor import Predictor
from mmda.evaluation.scores import score_sets
from mmda.report.page import render_report
from mmda.report.runs import EVIDENCE, EVIDENCE_VERSION, REPORT, RESULTS, Run


class Clock:
    def __init__(self) -> None:
        self.wall, self.processor = time.perf_counter(), time.process_time()


def save_model(runner: AdaptationRunner) -> Path:
    path = Path(runner.work_dir, MODEL)
    if runner.rank == 0:
        save_tensors(runner.model_content(), path)
    return path


def finish(runner: AdaptationRunner, baseline: Path | None, clock: Clock) -> dict[str, Any]:
    """The model is written first: a later failure must not cost it."""
    save_model(runner)
    processor_seconds, precision = time.process_time() - clock.processor, runner.optim_wrapper.precision
    models = {"after": runner.predictor()}
    results = results_content(runner.cfg, runner.sets, runner.log_scores(models["after"]), precision)
    if baseline is not None:
        models["before"] = Predictor(read_model(str(baseline))[0], precision)
        target = {domain: labels for domain, labels in runner.sets.scored.items() if domain == "target"}
        results["source_only_scores"] = score_sets(models["before"], target)
    verdict, material = gather_evidence(models, runner.sets.train, count=runner.max_iters)
    results |= {
        "verdict": verdict,
        "warnings": list(health_warnings(runner.history).values()),  # those that still hold
        "seed": runner.seed,
        "settings_digest": settings_digest(runner.identity),
        "steps": runner.iter,
        "timing": {
            "train_seconds": runner.train_loop.seconds,
            "processor_seconds": processor_seconds,
            "total_seconds": time.perf_counter() - clock.wall,
        },
        "history": runner.history,
    }
    if runner.rank == 0:
        folder, evidence = Path(runner.work_dir), {"format_version": EVIDENCE_VERSION, **material}
        save_json(results, folder / RESULTS)
        save_json(evidence, folder / EVIDENCE, indent=None)
        save_text(render_report([Run(folder, results, evidence)]), folder / REPORT)
    return results
