"""iter_N.pth: everything that a run needs to go on."""

import re
import zipfile
from pathlib import Path
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook

from mmda.engine.model_file import check_version
from mmda.errors import InputError
from mmda.models.weights import read_weights


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Saves every `interval` steps and at the end, and keeps the newest `max_keep_ckpts`."""

    priority = "VERY_LOW"

    def __init__(self, interval: int, max_keep_ckpts: int = 3) -> None:
        if interval < 1 or max_keep_ckpts == 0:
            raise InputError("Checkpoints need an interval of 1 or more, and a max_keep_ckpts other than 0.")
        self.interval, self.keep = interval, max_keep_ckpts

    def after_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        step = runner.iter + 1
        if step % self.interval == 0 or step == runner.max_iters:
            runner.save_step(step)
            if runner.rank == 0 and self.keep > 0:
                # Later ones are damaged files that this run fell back from: they must not displace it.
                earlier = [path for number, path in list_checkpoints(Path(runner.work_dir)) if number <= step]
                for path in earlier[self.keep :]:
                    path.unlink()


def list_checkpoints(work_dir: Path) -> list[tuple[int, Path]]:
    """Steps and files, newest first."""
    matches = ((re.fullmatch(r"iter_(\d+)\.pth", path.name), path) for path in work_dir.glob("iter_*.pth"))
    return sorted(((int(match[1]), path) for match, path in matches if match), reverse=True)


def read_checkpoint(path: Path) -> dict[str, Any]:
    content = read_weights(str(path))
    check_version(content, str(path))
    if "training" not in content:
        raise InputError(f"{path} is a finished model, not a checkpoint. Start from it with load_from.")
    return content


def newest_checkpoint(work_dir: Path) -> tuple[Path | None, list[Path]]:
    """The newest whole checkpoint, and the damaged ones that are newer."""
    damaged: list[Path] = []
    for _, path in list_checkpoints(work_dir):
        if _is_whole(path):
            return path, damaged
        damaged.append(path)
    return None, damaged


def _is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None  # torch.load never checks the CRCs
    except (zipfile.BadZipFile, EOFError, NotImplementedError, OSError, ValueError):
        return False
