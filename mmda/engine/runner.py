"""MMEngine's runner, with our data, checkpoints and scoring."""

import logging
import os
import time
import warnings
from collections.abc import Callable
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
from mmda.engine import state
from mmda.engine.compiling import compile_step
from mmda.engine.stopping import outlive_stop_signals
from mmda.engine.validation import run_scoring
from mmda.inference.predictor import Predictor
from mmda.models.detectors.base import Detector
from mmda.models.precision import default_device
from mmda.runs.checkpoints import checkpoint_path
from mmda.runs.model_file import build_detector, stored_spec
from mmda.runs.names import MODEL
from mmda.runs.saving import save_tensors
from mmda.settings.text import config_text

GPU_WORKERS = 4


class AdaptationRunner(Runner):
    """One training, or one test, of a resolved config. `mmda.pipeline.driver.train` is the way in."""

    optim_wrapper: Any
    param_schedulers: Any
    title: str | None = None  # of an early phase
    labels: list[int] | None = None  # among `sets.classes`, where a test merges the detector's classes
    sets: DomainSets
    identity: dict[str, Any]  # what must not change on resume
    history: list[dict[str, float]]
    scores: dict[str, Any]  # of the finished model
    trained_at: float  # the processor time before it was scored

    @classmethod
    def of(cls, cfg: Config, sets: DomainSets) -> "AdaptationRunner":
        # Loggers and back ends are singletons by name, and two runs can start in one second.
        cfg.experiment_name = cfg.visualizer.name = f"mmda_{os.urandom(4).hex()}"
        runner: Any = cls.from_cfg(cfg)
        runner.sets, runner.history, runner.scores = sets, [], {}
        runner.visualizer.dataset_meta = {"classes": sets.classes}
        return runner

    @property
    def adapter(self) -> Any:
        return self.model.module if self.distributed else self.model

    @property
    def iter(self) -> int:
        return getattr(self._train_loop, "iter", 0)

    def build_logger(self, log_level: Any = "INFO", log_file: Any = None, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(log_level, log_file, **kwargs)
        logger.handlers[0].setLevel(max(logging.WARNING, logger.handlers[0].level))  # the terminal has the bar
        logger.addFilter(lambda record: "since its requires_grad=False" not in record.getMessage())  # by design
        return logger

    def setup_env(self, env_cfg: dict) -> None:
        with warnings.catch_warnings():  # any progress bar has fixed Python's default, which no user chose
            warnings.filterwarnings("ignore", "Multi-processing start method")
            super().setup_env(env_cfg)

    def _log_env(self, env_cfg: dict) -> None:
        self.logger.info(f"Config:\n{config_text(self.cfg)}")

    def dump_config(self) -> None:
        """The run writes its own, in which users' text stays text."""

    def register_default_hooks(self, hooks: Any = None) -> None:
        for hook in hooks.values():  # MMEngine's own would wait for the device at every step
            if hook is not None:
                self.register_hook(hook)

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> nn.Module:
        device = default_device()
        # SyncBN cannot run on a CPU, and would hang ranks whose batches take unequal numbers of passes.
        model = revert_sync_batchnorm(model).to(device, memory_format=torch.channels_last)
        if not self.distributed:
            return model
        return MMDistributedDataParallel(
            module=model,
            device_ids=[device.index] if device.type == "cuda" else None,
            broadcast_buffers=False,
            find_unused_parameters=self.cfg.get("find_unused_parameters", model.detector.skips_parameters),
        )

    def build_pair_loader(self, cfg: dict) -> DataLoader:
        preprocessor, on_gpu = self.adapter.detector.data_preprocessor, default_device().type == "cuda"
        geometry = {"resize": preprocessor.resize, "size_bucket": preprocessor.pad_size_divisor}
        streams = {"sets": self.sets.train, "pseudo": self.sets.pseudo, "scales": self.sets.scales}
        dataset = DATASETS.build({**geometry, **cfg["dataset"]}, default_args=streams)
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

    def start(
        self, identity: dict[str, Any], checkpoint: dict[str, Any] | None, load: Callable[[Detector], None] | None
    ) -> None:
        """Get ready for the step after the checkpoint's, or for the first. `load` gives the starting weights."""
        self.identity, self._resume = identity, checkpoint is not None
        loop = self.train_loop
        optim = self.optim_wrapper = self.build_optim_wrapper(self.optim_wrapper)
        if self.auto_scale_lr and self.auto_scale_lr.get("enable"):
            images = sum(loop.dataloader.sampler.counts.values()) * optim.batches_a_step
            for group in optim.param_groups:
                group["lr"] *= images * self.world_size / self.auto_scale_lr["base_batch_size"]
        self.param_schedulers = self.build_param_scheduler(self.param_schedulers or [])
        self.call_hook("before_run")
        if checkpoint is None:
            self.adapter.init_weights(pretrained=load is None)
            if load is not None:
                load(self.adapter.detector)
            for tensor in self.adapter.state_dict().values():
                broadcast(tensor)
        else:
            state.restore(self, checkpoint)
        loop.step_context = compile_step(
            self.adapter, self.cfg.get("compile"), loop.dataloader, optim.device, optim.batches_a_step
        )
        optim.initialize_count_status(self.model, loop.iter, loop.max_iters)

    def train(self) -> nn.Module:
        self.train_loop.run()
        self.call_hook("after_run")
        return self.model

    def conclude(self) -> None:
        """The model is written first: a later failure must not cost it."""
        content = state.model_file(self)
        if self.rank == 0:
            save_tensors(content, Path(self.work_dir, MODEL))
        self.trained_at = time.process_time()
        self.scores = self.val()

    def val(self) -> dict[str, Any]:
        return run_scoring(self, "val") if self.sets.scored else {}

    def test(self) -> dict[str, Any]:
        self.call_hook("before_run")
        self.call_hook("after_load_checkpoint", checkpoint={"meta": {}, "state_dict": self.adapter.state_dict()})
        scores = run_scoring(self, "test")
        self.call_hook("after_run")
        return scores

    def save_step(self, step: int) -> None:
        self.train_loop.means(reset=False)
        if not all(tensor.isfinite().all() for tensor in self.adapter.state_dict().values()):
            raise self.train_loop.diverged("Non-finite weights")
        if self.rank == 0:
            save_tensors(state.checkpoint_of(self, step), checkpoint_path(Path(self.work_dir), step))

    def log_scalars(self, scalars: dict[str, float], step: int) -> None:
        self.logger.info(f"Step {step}  " + "  ".join(f"{name} {value:.4g}" for name, value in scalars.items()))
        self.visualizer.add_scalars(scalars, step=step)

    def predictor(self) -> Predictor:
        """A copy of the finished detector, as its weights are now."""
        detector = build_detector(stored_spec(self.cfg.model))
        detector.load_state_dict(self.adapter.detector_state())
        return Predictor(detector, self.cfg.precision, self.labels)


def batches_of(cfg: Config) -> int:
    """How many batches each rank trains on."""
    return cfg.train_cfg.max_iters * cfg.optim_wrapper.get("accumulative_counts", 1)


def build_sampler(cfg: Config, sets: DomainSets, *, rank: int, world_size: int) -> DomainBatchSampler:
    run = {
        "sizes": {stream: len(images.images) for stream, images in sets.train.items()},
        "stop": batches_of(cfg),
        "seed": cfg.randomness.seed,
    }
    return DATA_SAMPLERS.build({**cfg.train_dataloader.sampler, **run, "rank": rank, "world_size": world_size})


def _unchanged(batch: Any) -> Any:
    return batch
