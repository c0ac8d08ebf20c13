"""MMEngine's runner, with our data, checkpoints and results."""

import logging
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import DATA_SAMPLERS, DATASETS
from mmengine.config import Config
from mmengine.dist import broadcast
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, revert_sync_batchnorm
from mmengine.runner import Runner
from torch import nn
from torch.utils.data import DataLoader

from mmda.datasets.domains import DomainSets
from mmda.datasets.sampler import DomainBatchSampler
from mmda.engine.compiling import compile_step
from mmda.engine.config_text import config_text
from mmda.engine.files import save_tensors
from mmda.engine.model_file import build_detector, model_content
from mmda.engine.results import versions
from mmda.engine.settings import batches_of
from mmda.engine.starting_weights import load_starting_weights
from mmda.engine.stopping import outlive_stop_signals
from mmda.evaluation.predictor import Predictor
from mmda.evaluation.scores import score_sets
from mmda.models.allocator import keep_freed_memory
from mmda.models.precision import default_device

GPU_WORKERS = 4


class AdaptationRunner(Runner):
    """Built by `from_cfg` from a resolved config; `mmda.engine.run.train` is the way in."""

    optim_wrapper: Any
    param_schedulers: Any
    sets: DomainSets
    identity: dict[str, Any]  # what must not change on resume
    history: list[dict[str, float]]

    @property
    def detector(self) -> Any:
        return self.model.module if self.distributed else self.model

    def build_logger(self, log_level: Any = "INFO", log_file: Any = None, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(log_level, log_file, **kwargs)
        logger.handlers[0].setLevel(max(logging.WARNING, logger.handlers[0].level))  # the terminal has the bar
        logger.addFilter(lambda record: "since its requires_grad=False" not in record.getMessage())  # by design
        return logger

    def _log_env(self, env_cfg: dict) -> None:
        self.logger.info(f"Versions: {versions()}\nConfig:\n{config_text(self.cfg)}")

    def dump_config(self) -> None:
        """The run writes its own, in which users' text stays text."""

    def register_default_hooks(self, hooks: Any = None) -> None:
        for hook in hooks.values():  # MMEngine's own would wait for the device at every step
            if hook is not None:
                self.register_hook(hook)

    def wrap_model(self, model_wrapper_cfg: Any, model: nn.Module) -> nn.Module:
        device = default_device()
        model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if not self.distributed:
            return revert_sync_batchnorm(model)
        return MMDistributedDataParallel(
            module=model,
            device_ids=[device.index] if device.type == "cuda" else None,
            broadcast_buffers=False,
            find_unused_parameters=self.cfg.get("find_unused_parameters", False),
        )

    def build_pair_loader(self, cfg: dict) -> DataLoader:
        preprocessor, on_gpu = self.detector.data_preprocessor, default_device().type == "cuda"
        geometry = {"resize": preprocessor.resize, "size_bucket": preprocessor.pad_size_divisor}
        dataset = DATASETS.build({**geometry, **cfg["dataset"]}, default_args={"sets": self.sets.train})
        sampler = build_sampler(self.cfg, self.sets, rank=self.rank, world_size=self.world_size)
        workers = cfg.get("num_workers")
        if workers is None:  # on a CPU, workers would only take cores from the step
            workers = GPU_WORKERS if on_gpu else 0
        return DataLoader(
            dataset,
            batch_size=None,
            sampler=sampler,
            num_workers=workers,
            pin_memory=on_gpu,
            worker_init_fn=outlive_stop_signals,
            collate_fn=_unchanged,
        )

    def train(self) -> nn.Module:
        self.train_loop.run()
        self.call_hook("after_run")
        return self.model

    def start(self, sets: DomainSets, identity: dict[str, Any], checkpoint: dict[str, Any] | None) -> None:
        """Get ready for the first step, or for the one after the checkpoint's."""
        keep_freed_memory()
        self.sets, self.identity, self.history = sets, identity, []
        loop = self.train_loop
        self.optim_wrapper = self.build_optim_wrapper(self.optim_wrapper)
        if self.auto_scale_lr and self.auto_scale_lr.get("enable"):
            images = sum(loop.dataloader.sampler.counts.values()) * self.optim_wrapper.batches_a_step
            for group in self.optim_wrapper.param_groups:
                group["lr"] *= images * self.world_size / self.auto_scale_lr["base_batch_size"]
        self.param_schedulers = self.build_param_scheduler(self.param_schedulers or [])
        self.call_hook("before_run")
        if checkpoint is None:
            self._initialise()
        else:
            self._restore(checkpoint)
        optim = self.optim_wrapper
        loop.step_context = compile_step(
            self.detector, self.cfg.get("compile"), loop.dataloader, optim.device, optim.batches_a_step
        )
        self.optim_wrapper.initialize_count_status(self.model, loop.iter, loop.max_iters)

    def _initialise(self) -> None:
        self.detector.init_weights(pretrained=not self.cfg.get("load_from"))
        if self.cfg.get("load_from"):
            load_starting_weights(self.detector, self.cfg.load_from, self.sets.classes)
        for tensor in self.detector.state_dict().values():
            broadcast(tensor)

    def _restore(self, checkpoint: dict[str, Any]) -> None:
        training = checkpoint["training"]
        self.detector.load_state_dict(checkpoint["state_dict"] | training["state_dict"])
        self.optim_wrapper.load_state_dict(training["optimizer"])
        for scheduler, state in zip(self.param_schedulers, training["schedulers"], strict=True):
            scheduler.load_state_dict(state)
        self.train_loop.iter, self.train_loop.seconds = training["step"], training["seconds"]
        self.history = training["history"]

    def model_content(self) -> dict[str, Any]:
        return model_content(self.cfg.model, self.sets.classes, self.detector.detector_state())

    def save_step(self, step: int) -> None:
        """Write a model file that also has, under `training`, the rest of the run's state."""
        self.train_loop.means(reset=False)
        state = self.detector.state_dict()
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise self.train_loop.diverged("Non-finite weights")
        if self.rank != 0:
            return
        finished = self.detector.detector_state()
        training = {
            "step": step,
            "seconds": self.train_loop.seconds,
            "identity": self.identity,
            "state_dict": {
                key: value
                for key, value in state.items()
                if key not in finished or value.data_ptr() != finished[key].data_ptr()
            },
            "optimizer": self.optim_wrapper.state_dict(),
            "schedulers": [scheduler.state_dict() for scheduler in self.param_schedulers],
            "history": self.history,
        }
        save_tensors(self.model_content() | {"training": training}, Path(self.work_dir, f"iter_{step}.pth"))

    def log_scalars(self, scalars: dict[str, float], step: int) -> None:
        self.logger.info(f"Step {step}/{self.max_iters}  " + "  ".join(f"{k} {v:.4g}" for k, v in scalars.items()))
        self.visualizer.add_scalars(scalars, step=step)

    def predictor(self) -> Predictor:
        """The finished model, if the run ended now."""
        detector = build_detector(self.cfg.model)
        detector.load_state_dict(self.detector.detector_state())
        return Predictor(detector, self.optim_wrapper.precision)

    def log_scores(self, predictor: Predictor) -> dict[str, Any]:
        """Scores are reported, and never choose a checkpoint."""
        scores = score_sets(predictor, self.sets.scored)
        figures = {f"{domain}/{key}": each[key] for domain, each in scores.items() for key in ("AP", "AP50")}
        self.log_scalars({name: value for name, value in figures.items() if value is not None}, self.iter)
        return scores


def build_sampler(cfg: Config, sets: DomainSets, *, rank: int, world_size: int) -> DomainBatchSampler:
    run = {
        "sizes": {domain: len(images.images) for domain, images in sets.train.items()},
        "stop": batches_of(cfg),
        "seed": cfg.randomness.seed,
    }
    return DATA_SAMPLERS.build({**cfg.train_dataloader.sampler, **run, "rank": rank, "world_size": world_size})


def _unchanged(batch: Any) -> Any:
    return batch
