import errno
import json
import multiprocessing
import os
import shutil
import signal

import pytest
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from support import REPO, run
from tiny_run import tiny_config, write_config

from mmda.datasets import DomainPairDataset
from mmda.errors import InputError, Stopped, TrainingError
from mmda.pipeline.driver import train
from mmda.runs.work_dir import claim


@HOOKS.register_module()
class SignalHook(Hook):
    def __init__(self, number):
        self.number = number

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if batch_idx == 2:
            for process in [os.getpid(), *(worker.pid for worker in multiprocessing.active_children())]:
                os.kill(process, self.number)


def config(scenes, folder, method="aldi", **options):
    defaults = {"train_cfg__max_iters": 6, "default_hooks__checkpoint__interval": 2, "data__source__val": None}
    return tiny_config(method, scenes, folder, **defaults | options)


@pytest.fixture(scope="module")
def undisturbed(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    train(config(scenes, folder))
    return folder


@pytest.fixture
def unfinished(undisturbed, tmp_path):
    """Stopped after step 4."""
    return shutil.copytree(
        undisturbed, tmp_path / "run", ignore=shutil.ignore_patterns("model.pth", "results.json", "iter_6.pth")
    )


def same_model(first, second):
    return (first / "model.pth").read_bytes() == (second / "model.pth").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_the_resumed_run_reads_only_what_is_left(number, undisturbed, scenes, tmp_path, monkeypatch):
    with pytest.raises(Stopped, match="after step 3") as stop:
        train(
            config(
                scenes,
                tmp_path,
                train_dataloader__num_workers=1,
                custom_hooks=[{"type": "SignalHook", "number": int(number)}],
            )
        )
    assert stop.value.exit_status == 128 + number
    read, sample = [], DomainPairDataset.sample
    monkeypatch.setattr(DomainPairDataset, "sample", lambda *args: read.append(args) or sample(*args))
    train(config(scenes, tmp_path, resume=True))
    assert len(read) == 3 * 2 and same_model(tmp_path, undisturbed)


@pytest.mark.parametrize("damage", [lambda data: data[:1000], lambda data: data[:90_000] + b"x" * 512 + data[90_512:]])
def test_a_damaged_checkpoint_falls_back(damage, unfinished, undisturbed, scenes, capsys):
    newest = unfinished / "iter_4.pth"
    newest.write_bytes(damage(newest.read_bytes()))
    train(config(scenes, unfinished, resume=True))
    assert "iter_4.pth is damaged" in capsys.readouterr().err and same_model(unfinished, undisturbed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resume": False}, "already holds a run"),
        ({"randomness__seed": 4}, "seed was 0 and is now 4"),
        ({"optim_wrapper__optimizer__lr": 0.1}, "optim_wrapper.optimizer.lr"),
        ({"data__target__train__images": "clear_val"}, "data.target was .4 images"),
    ],
)
def test_another_run_is_refused_and_changes_nothing(options, message, unfinished, scenes):
    before = {path: path.read_bytes() for path in unfinished.rglob("*.*") if path.is_file()}
    with pytest.raises(InputError, match=message):
        train(config(scenes, unfinished, **{"resume": True} | options))
    assert before == {path: path.read_bytes() for path in unfinished.rglob("*.*") if path.is_file()}


def test_a_named_checkpoint_does_not_replace_another_run(unfinished, scenes, tmp_path):
    train(config(scenes, tmp_path / "other", randomness__seed=5))
    with pytest.raises(InputError, match="seed was 5"):
        train(config(scenes, tmp_path / "other", resume=str(unfinished / "iter_4.pth")))


def test_other_settings_are_refused_in_an_early_phase_too(scenes, tmp_path):
    train(config(scenes, tmp_path, "fused", train_cfg__max_iters=1))
    for name in ("model.pth", "results.json", "iter_1.pth"):
        (tmp_path / name).unlink()
    with pytest.raises(InputError, match="max_iters was 1"):
        train(config(scenes, tmp_path, "fused", resume=True))


def test_a_folder_in_use_is_refused(scenes, tmp_path):
    with claim(tmp_path / "run", resume=False):
        path = write_config(config(scenes, tmp_path / "run"), tmp_path / "second.py")
        done = run(REPO / "tools/train.py", path, "--resume", check=False)
    assert done.returncode == 1 and "in use by another run" in done.stderr


def test_a_full_disk_leaves_the_last_checkpoint_whole(unfinished, undisturbed, scenes, monkeypatch):
    def fill(content, stream):
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", fill)
        with pytest.raises(TrainingError, match=r"iter_6.pth.*No space left"):
            train(config(scenes, unfinished, resume=True))
    assert sorted(path.name for path in unfinished.glob("*.pth*")) == ["iter_2.pth", "iter_4.pth"]
    train(config(scenes, unfinished, resume=True))
    assert same_model(unfinished, undisturbed)


def test_a_dead_rank_ends_the_run_with_a_message(scenes, tmp_path):
    (tmp_path / "fault.py").write_text(
        "import os\nfrom mmdet.registry import HOOKS\nfrom mmengine.hooks import Hook\n"
        "@HOOKS.register_module()\nclass DieHook(Hook):\n"
        "    def before_train_iter(self, runner, batch_idx, data_batch=None):\n"
        "        if runner.rank == 1 and batch_idx == 3: os.kill(os.getpid(), 9)\n"
    )
    cfg = config(scenes, tmp_path / "run", custom_hooks=[{"type": "DieHook"}])
    cfg.custom_imports.imports += ["fault"]
    path = write_config(cfg, tmp_path / "dying.py")
    done = run(REPO / "tools/dist_train.sh", path, 2, check=False, PYTHONPATH=str(tmp_path))
    assert done.returncode and "Another rank has stopped" in done.stderr
    assert torch.load(tmp_path / "run/iter_2.pth", weights_only=True)["training"]["step"] == 2


def test_short_fault_drill():
    tally = json.loads(
        run(REPO / "tools/benchmarks/fault_drill.py", "--kills", 3, "--scenarios", "fused, workers").stdout
    )
    assert tally["kills"] == 3 and tally["identical"] == tally["runs"]
