"""Scoring a checkpoint under a config, as tools/test.py does."""

import time
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process

from mmda.datasets.domains import DomainSets, read_scored
from mmda.engine.config_check import blaming_the_config, check_sections
from mmda.engine.files import save_json
from mmda.engine.model_file import build_detector, check_version
from mmda.engine.results import results_content
from mmda.engine.starting_weights import stored_classes
from mmda.engine.work_dir import RESULTS, TEST_RESULTS, run_files
from mmda.errors import InputError
from mmda.evaluation.predictor import Predictor
from mmda.evaluation.scores import score_sets
from mmda.models.weights import load_weights, read_weights


def evaluate_checkpoint(cfg: Config, checkpoint: str) -> dict[str, Any]:
    """The config gives the model, and the checkpoint its weights and class names."""
    started = time.perf_counter()
    check_sections(cfg)
    content = read_weights(checkpoint)
    if "format_version" in content:
        check_version(content, checkpoint)
    classes = stored_classes(content) or cfg.data.get("classes")
    if not classes:
        raise InputError(f"{checkpoint} does not name its classes. List them, in its order, as data.classes.")
    sets = DomainSets(list(classes), {}, read_scored(cfg.data, classes), [])
    if not sets.scored:
        raise InputError("The config has nothing to score: neither data.source.val nor data.target.val.")
    cfg.model.roi_head.bbox_head.num_classes = len(classes)
    with blaming_the_config():
        detector = build_detector(cfg.model)
    load_weights(detector, content["state_dict"], checkpoint, optional=(".mask_head.",))
    predictor = Predictor(detector, cfg.precision)
    results = results_content(cfg, sets, score_sets(predictor, sets.scored), predictor.precision)
    results |= {"checkpoint": checkpoint, "timing": {"total_seconds": time.perf_counter() - started}}
    if is_main_process():
        work_dir = Path(cfg.work_dir)
        work_dir.mkdir(parents=True, exist_ok=True)
        holds_training = set(run_files(work_dir)) - {RESULTS}
        save_json(results, work_dir / (TEST_RESULTS if holds_training else RESULTS))
    return results
