"""What an MMDetection user runs in place of each mmda command. `commands.py` starts one of these in a new process."""

import json
import sys
from pathlib import Path
from typing import Any


def configure(root: str) -> None:
    """Write the `small` source-only run as a stock config, and the weights that both sides start from."""
    import mmda.compat  # noqa: F401

    import torch
    from mmengine.config import Config
    from speed_jobs import starting_state, stock_pipeline
    from stock_detector import stock_config

    from mmda.apis import load_config
    from mmda.demo.scenes import CLASSES
    from mmda.presets import preset_config

    ours = load_config(preset_config("small", "source"), {"model.roi_head.bbox_head.num_classes": len(CLASSES)})
    torch.save(
        {"state_dict": starting_state(ours), "meta": {"dataset_meta": {"classes": list(CLASSES)}}},
        Path(root, "start.pth"),
    )
    model = stock_config(ours.model)
    model.backbone.init_cfg = None
    model.roi_head.bbox_roi_extractor.roi_layer.sampling_ratio = 0
    resize = ours.model.data_preprocessor.resize

    def loader(sampler: dict, training: bool) -> dict:
        pipeline = stock_pipeline((resize.long_side, resize.short_side), training)
        dataset = {"type": "CocoDataset", "metainfo": {"classes": CLASSES}, "pipeline": pipeline}
        dataset |= {"test_mode": not training}
        return {"batch_size": 1, "num_workers": 2, "persistent_workers": True, "sampler": sampler, "dataset": dataset}

    optimizer = {key: value for key, value in ours.optim_wrapper.optimizer.items() if key != "fused"}
    stock = {
        "default_scope": "mmdet",
        "model": model,
        "train_dataloader": loader({"type": "InfiniteSampler"}, training=True),
        "test_dataloader": loader({"type": "DefaultSampler", "shuffle": False}, training=False),
        "optim_wrapper": {"optimizer": optimizer, "paramwise_cfg": ours.optim_wrapper.paramwise_cfg},
        "default_hooks": {"checkpoint": {"type": "CheckpointHook", "by_epoch": False, "interval": 200}},
        "log_processor": {"by_epoch": False},
        "env_cfg": ours.env_cfg,
    }
    Config(stock).dump(Path(root, "stock.py"))


def _runner(config: str, weights: str, scored: str, out: str, **settings: object) -> Any:
    import mmda.compat  # noqa: F401

    from mmengine.config import Config
    from mmengine.runner import Runner

    cfg = Config.fromfile(config)
    cfg.merge_from_dict({"work_dir": out, "load_from": weights, **_files("test", scored), **settings})
    metric = {"type": "CocoMetric", "ann_file": f"{scored}.json"}
    cfg.update(val_dataloader=cfg.test_dataloader, val_cfg={}, val_evaluator=metric, test_cfg={}, test_evaluator=metric)
    return Runner.from_cfg(cfg)


def _files(loader: str, images: str) -> dict:
    return {f"{loader}_dataloader.dataset": {"ann_file": f"{images}.json", "data_prefix": {"img": images}}}


def train(config: str, weights: str, source: str, scored: str, steps: str, out: str) -> None:
    length = int(steps)
    loop = {"type": "IterBasedTrainLoop", "max_iters": length, "val_interval": length}
    schedule = [  # the preset's
        {"type": "LinearLR", "start_factor": 0.05, "end": length // 20 + 1, "by_epoch": False},
        {"type": "MultiStepLR", "milestones": [length * 4 // 5], "by_epoch": False},
    ]
    _runner(config, weights, scored, out, train_cfg=loop, param_scheduler=schedule, **_files("train", source)).train()


def test(config: str, weights: str, scored: str, out: str) -> None:
    _runner(config, weights, scored, out, train_dataloader=None, optim_wrapper=None).test()


def predict(config: str, weights: str, images: str, out: str) -> None:
    import mmda.compat  # noqa: F401

    import torch
    from mmdet.apis import inference_detector, init_detector

    model = init_detector(config, weights, palette="random", device="cuda" if torch.cuda.is_available() else "cpu")
    found = {}
    for path in sorted(Path(images).iterdir()):
        boxes = inference_detector(model, str(path)).pred_instances
        found[path.name] = {name: values.tolist() for name, values in boxes.items()}
    Path(out, "found.json").write_text(json.dumps(found))


def score(labels: str, predictions: str) -> None:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = COCO(labels)
    metric = COCOeval(truth, truth.loadRes(predictions), "bbox")
    metric.evaluate()
    metric.accumulate()
    metric.summarize()


if __name__ == "__main__":
    {job.__name__: job for job in (configure, train, test, predict, score)}[sys.argv[1]](*sys.argv[2:])
