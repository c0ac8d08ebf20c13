"""Each job, for each side. A job sets itself up, and returns the call to time."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path

import mmda.compat  # noqa: F401

import numpy as np
import torch
from mmdet.apis import inference_detector
from mmdet.registry import DATASETS, METRICS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from PIL import Image
from stock_detector import StockAdaptation, stock_detector
from tiny_run import UNTRAINED

from mmda import apis
from mmda.datasets.domains import read_domains
from mmda.demo.scenes import CLASSES, write_set
from mmda.formats import Detections, match_classes, read_labels
from mmda.models.allocator import keeping_freed_memory
from mmda.models.precision import autocast, choose_precision, default_device
from mmda.pipeline.driver import run_early_phases
from mmda.presets import preset_config
from mmda.runs.model_file import model_content
from mmda.scoring import score_in_detail

Call = Callable[[], object]
SETS = {"small": ((848, 256), "JPEG"), "large": ((2048, 1024), "PNG")}
IMAGES = {"source": 24, "target": 24}
FOLDER = {"small": 16, "large": 3}  # images in one timed call
WORKERS = 2  # of each side's loader
_FOR_GOOD = ExitStack()  # each side has a process of its own


def write_inputs(root: Path) -> None:
    """Drawn scenes with sensor noise, which makes their files as slow to decode as photos."""
    rng = np.random.default_rng(0)
    for name, (size, codec) in SETS.items():
        for seed, (domain, count) in enumerate(IMAGES.items()):
            write_set(root / name / domain, count, hazy=False, seed=seed, size=size)
            for path in (root / name / domain).iterdir():
                noisy = np.asarray(Image.open(path)) + rng.integers(-2, 3, (*size[::-1], 3), dtype=np.int16)
                Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path, codec, compress_level=1, quality=90)


def _config(root: Path, preset: str, options: dict) -> Config:
    init_default_scope("mmdet")
    data = {
        "source": {"train": {"labels": "source.json", "images": "source"}},
        "target": {"train": {"images": "target"}},
    }
    cfg = apis.load_config(preset_config(preset, "se-center"), {"work_dir": tempfile.mkdtemp(dir=root), **options})
    cfg.scale_from_data, cfg.train_dataloader.dataset.pipeline = False, [{"type": "SeededFlip"}]  # as stock has it
    if os.environ.get("MMDA_UNTRAINED"):
        cfg.merge_from_dict(UNTRAINED)
    cfg.data = data | {"root": str(root / ("small" if preset == "small" else "large"))}
    cfg.model.roi_head.bbox_head.num_classes = len(CLASSES)
    return cfg


def _runner(cfg: Config) -> Runner:
    return run_early_phases(cfg, read_domains(cfg.data, with_target=True)).runner(None)


def starting_state(cfg: Config) -> dict[str, torch.Tensor]:
    init_default_scope("mmdet")
    torch.manual_seed(0)
    model = MODELS.build(cfg.model)
    model.init_weights()
    return model.detector_state()


def _scale(cfg: Config) -> tuple[int, int]:
    resize = cfg.model.data_preprocessor.resize
    return (resize.long_side, resize.short_side) if resize.get("enlarge", True) else SETS["small"][0]


def stock_pipeline(scale: tuple[int, int], training: bool) -> list[dict]:
    steps = [{"type": "Resize", "scale": scale, "keep_ratio": True}]
    if training:
        steps = [{"type": "LoadAnnotations", "with_bbox": True}, *steps, {"type": "RandomFlip", "prob": 0.5}]
    return [{"type": "LoadImageFromFile"}, *steps, {"type": "PackDetInputs"}]


def _stock_dataset(cfg: Config, domain: str) -> object:
    files = {"data_root": cfg.data.root, "ann_file": f"{domain}.json", "data_prefix": {"img": domain}}
    coco = Path(cfg.data.root, f"{domain}.json")
    labels = json.loads(coco.read_text())
    for box in labels["annotations"]:
        box["area"] = box["bbox"][2] * box["bbox"][3]  # MMDetection needs it
    coco.write_text(json.dumps(labels))
    pipeline = stock_pipeline(_scale(cfg), training=True)
    return DATASETS.build({"type": "CocoDataset", **files, "metainfo": {"classes": CLASSES}, "pipeline": pipeline})


def _tuned(model: torch.nn.Module, side: str) -> Callable[[], AbstractContextManager]:
    """Stock with our precision, layout and allocator. torchvision keeps RoIAlign in float32."""
    if side != "tuned":
        return nullcontext
    model.to(memory_format=torch.channels_last)
    _FOR_GOOD.enter_context(keeping_freed_memory())
    return partial(autocast, choose_precision("auto", default_device()), default_device())


def train(side: str, root: Path, case: str, options: dict) -> Call:
    """Forward, backward and update, on a loaded batch of one source and one target image."""
    cfg = _config(root, case, options)
    if side == "mmda":
        runner = _runner(cfg)
        runner.model.train()
        batch = next(iter(runner.train_loop.dataloader))
        _FOR_GOOD.enter_context(keeping_freed_memory())  # as a run does
        return lambda: runner.train_loop.step(iter([batch]))
    model = StockAdaptation(cfg.model, starting_state(cfg)).to(default_device())
    model.train()
    precision = _tuned(model, side)
    optimizer = {**cfg.optim_wrapper.optimizer, "fused": side == "tuned"}
    optimizer["lr"] *= cfg.param_scheduler.warmup_start
    optim = build_optim_wrapper(model, {"optimizer": optimizer})
    items = [_stock_dataset(cfg, domain)[0] for domain in IMAGES]
    return lambda: optim.update_params(_under(precision, model, pseudo_collate(items)))


def _under(precision: Callable[[], AbstractContextManager], call: Callable, *arguments: object) -> object:
    with precision():
        return call(*arguments)


def predict(side: str, root: Path, case: str, options: dict) -> Call:
    """Files to boxes with a loaded model: `small` on 848x256 JPEGs, `fpn` on 2048x1024 PNGs."""
    amount, size = case.split()
    cfg = _config(root, "small" if size == "small" else "fpn", options)
    files = sorted(map(str, Path(cfg.data.root, "target").iterdir()))[: FOLDER[Path(cfg.data.root).name]]
    state = starting_state(cfg)
    if side == "mmda":
        path = Path(cfg.work_dir, "model.pth")
        torch.save(model_content(cfg.model, CLASSES, state), path)
        detector = apis.Detector(path, precision=cfg.precision)
        _FOR_GOOD.enter_context(keeping_freed_memory())  # as `mmda predict` does
        return lambda: detector(files[0]) if amount == "image" else list(detector.over_files(files))
    model = stock_detector(cfg.model, state).to(default_device()).eval()
    model.cfg = Config({"test_dataloader": {"dataset": {"pipeline": stock_pipeline(_scale(cfg), training=False)}}})
    return partial(_under, _tuned(model, side), inference_detector, model, files[0] if amount == "image" else files)


def load(side: str, root: Path, case: str, options: dict) -> Call:
    """One pass over 48 PNGs of 2048x1024, in batches of two. The first call is the first pass."""
    cfg = _config(root, "c4", options)
    if side == "mmda":
        os.environ["MMDA_CACHE_DIR"] = cfg.work_dir  # empty, so that the first pass decodes
        cfg.train_cfg.max_iters, cfg.train_dataloader.num_workers = IMAGES["source"], WORKERS
        loader = _runner(cfg).train_loop.dataloader
    else:
        dataset = torch.utils.data.ConcatDataset([_stock_dataset(cfg, domain) for domain in IMAGES])
        defaults = {"batch_size": 2, "num_workers": WORKERS, "persistent_workers": True}
        loader = Runner.build_dataloader({"dataset": dataset, "sampler": {"type": "DefaultSampler"}, **defaults})
    return lambda: sum(1 for _ in loader)


def score(side: str, root: Path, case: str, options: dict) -> Call:
    """A label file and detections in memory, to AP: 8 classes, 15 objects and 100 detections an image."""
    rng, count, classes = np.random.default_rng(0), int(case.split()[0]), list("abcdefgh")
    truth = np.concatenate([rng.uniform(0, 800, (count, 15, 2)), rng.uniform(10, 200, (count, 15, 2))], 2)
    labels, near = rng.integers(8, size=(count, 15)), rng.integers(15, size=100)
    boxes = truth[:, near] * rng.normal(1, 0.02, (count, 100, 4))
    boxes[..., 2:] += boxes[..., :2]
    scores = rng.random((count, 100))
    coco = {
        "info": {},
        "images": [{"id": n, "file_name": f"{n}.png", "width": 2048, "height": 1024} for n in range(count)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes)],
        "annotations": [
            {"id": n + 1, "image_id": n // 15, "category_id": label, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            for n, (label, box) in enumerate(zip(labels.ravel().tolist(), truth.reshape(-1, 4).tolist(), strict=True))
        ],
    }
    path = Path(tempfile.mkdtemp(dir=root), "labels.json")
    path.write_text(json.dumps(coco))
    found = [Detections(*each) for each in zip(boxes, scores, labels[:, near], strict=True)]
    if side == "mmda":
        return lambda: score_in_detail(match_classes(read_labels(path, need_images=False), classes), found)

    def stock() -> object:
        metric = METRICS.build({"type": "CocoMetric", "ann_file": str(path)})
        metric.dataset_meta = {"classes": classes}
        for number, each in enumerate(found):
            parts = {"bboxes": each.boxes, "scores": each.scores, "labels": each.labels}
            instances = {name: torch.from_numpy(part) for name, part in parts.items()}
            metric.process({}, [{"img_id": number, "ori_shape": (1024, 2048), "pred_instances": instances}])
        return metric.evaluate(count)

    return stock


def floor_seconds(call: Call) -> float:
    """The time that `call` spends in convolutions and matrix products."""
    with torch.profiler.profile() as profile:
        call()
    heavy = [
        e for e in profile.key_averages() if e.key.startswith("aten::") and ("conv" in e.key or e.key.endswith("mm"))
    ]
    on_gpu = default_device().type == "cuda"
    return sum(e.self_device_time_total if on_gpu else e.self_cpu_time_total for e in heavy) / 1e6
