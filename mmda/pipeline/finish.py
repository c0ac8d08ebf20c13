"""The end of a run: its results, the verdict and the report."""

import time
from pathlib import Path
from typing import Any

from mmengine.dist import barrier

from mmda.committee.calibration import FEWEST
from mmda.committee.files import build_finder
from mmda.datasets.domains import DomainSets
from mmda.engine.hooks.health import health_warnings
from mmda.engine.runner import AdaptationRunner
from mmda.formats.classes import count_boxes, labels_in
from mmda.formats.problems import listed
from mmda.inference.evidence import gather_evidence
from mmda.inference.finder import Finder
from mmda.inference.predictor import Predictor
from mmda.inference.scores import score_sets
from mmda.pipeline.joining import JOINING, join_others
from mmda.pipeline.phases.audition import read_audition
from mmda.pipeline.phases.base import Run
from mmda.pipeline.results import results_content
from mmda.report.close_ups import close_ups
from mmda.report.page import render_report
from mmda.runs.finished import FinishedRun
from mmda.runs.identity import settings_digest
from mmda.runs.names import AUDITION, EVIDENCE, EVIDENCE_VERSION, MODEL, REPORT, RESULTS
from mmda.runs.saving import save_json, save_text
from mmda.runs.stored_detector import build_stored, read_model


class Clock:
    def __init__(self) -> None:
        self.wall, self.processor = time.perf_counter(), time.process_time()


def finish(
    run: Run, runner: AdaptationRunner, baseline: str | None, others: str | None, clock: Clock
) -> dict[str, Any]:
    """`others` is an audition whose labellers may join the model."""
    barrier()  # the first rank has written the model
    folder, precision = Path(runner.work_dir), runner.optim_wrapper.precision
    models = {"after": Predictor(read_model(str(folder / MODEL))[0], precision)}
    results = results_content(runner.cfg, runner.sets, runner.scores, precision)
    if (run.cfg.phases.get("main") or {}).get("others"):  # with none to try, student.pth is written all the same
        results |= join_others(run, others, models["after"], runner.scores)
    if (audition := others or str(folder / AUDITION)) in (others, *run.made):
        results["labellers"] = read_audition(audition)
    if baseline is not None:
        models["before"], whole = _before(run, baseline, precision)
        target = {domain: labels for domain, labels in runner.sets.scored.items() if domain == "target"}
        results["source_only_scores"] = score_sets(whole, target)
    verdict, material, warnings = gather_evidence(
        models, runner.sets.train, count=runner.max_iters, classes=runner.sets.classes
    )
    if baseline is None and run.sets.lead == "target":
        verdict["reason"] = "The run had no earlier model to compare with."
    results |= {
        "baseline": baseline,
        "verdict": verdict,
        "warnings": [*warnings, *health_warnings(runner.history).values(), *_unlearnt(runner.sets)],
        "seed": runner.seed,
        "settings_digest": settings_digest(runner.identity),
        "steps": runner.iter,
        "timing": {
            "train_seconds": runner.train_loop.seconds,
            "processor_seconds": runner.trained_at - clock.processor + run.seconds.get(JOINING, 0),
            "phase_seconds": run.seconds,
            "total_seconds": time.perf_counter() - clock.wall,
        },
        "history": runner.history,
    }
    if runner.rank == 0:
        worst = {name: close_ups(own, results["scores"][name]["worst"]) for name, own in runner.sets.scored.items()}
        evidence = {"format_version": EVIDENCE_VERSION, **material, "worst": worst}
        save_json(results, folder / RESULTS)
        save_json(evidence, folder / EVIDENCE, indent=None)
        save_text(render_report([FinishedRun(folder, results, evidence)]), folder / REPORT)
    return results


def _before(run: Run, baseline: str, precision: str) -> tuple[Predictor, Finder]:
    """For the verdict, which compares students, and as it predicts: a committee that the run starts from differs."""
    if not run.start or baseline != run.start.name:
        student = Predictor(read_model(baseline)[0], precision)
        return student, student
    detector, names = build_stored(run.start)
    labels = labels_in(run.sets.classes, names, run.cfg.data.get("aliases") or {})
    student = Predictor(detector, precision, labels)
    return student, build_finder(run.start, precision=precision, labels=labels) if run.start.committee else student


def _unlearnt(sets: DomainSets) -> list[str]:
    """Without a source, the labellers' boxes are all that there is to learn a class from."""
    counts = count_boxes(sets.train["target"]) if sets.lead == "target" else {}
    rare = [name for name, count in counts.items() if count < FEWEST]
    return [f"The target's pseudo-labels have next to nothing of {listed(rare)} to learn from."] * bool(rare)
