"""Training a config in several processes on this machine."""

import json
import signal
import tempfile
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from torch.distributed.elastic.multiprocessing.api import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.run import main as torchrun

from mmda.errors import InputError, Stopped, TrainingError
from mmda.runs.names import RESULTS
from mmda.settings.text import config_text


def train_in_processes(cfg: Config, processes: int) -> dict[str, Any]:
    if processes < 1 or 0 < torch.cuda.device_count() < processes:
        raise InputError(f"Cannot train on {processes} GPUs: this machine has {torch.cuda.device_count()}.")
    handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.py")
        config.write_text(config_text(cfg), encoding="utf-8")
        launch = ["--standalone", f"--nproc-per-node={processes}", "--redirects=1", f"--log-dir={folder}"]
        try:  # torchrun, in this process, so that it passes our signals on
            torchrun([*launch, "-m", "mmda", "train", str(config), "--launcher", "pytorch"])
        except ChildFailedError as error:
            raise TrainingError("A training process failed. Its message is above.") from error
        except SignalException as error:
            raise Stopped("Stopped. Go on with --resume.", error.sigval) from error
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    return json.loads(Path(cfg.work_dir, RESULTS).read_text(encoding="utf-8"))
