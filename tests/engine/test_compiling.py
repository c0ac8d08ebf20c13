import copy
import json
import shutil
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from support import random_batch
from tiny_run import tiny_config
from torch._dynamo.backends.common import aot_autograd

from mmda.engine import compiling
from mmda.engine.compiling import REPAYS, choose_compiling, compile_step, frequent_shapes, shape_of
from mmda.errors import InputError
from mmda.pipeline.driver import train

CPU, GPU = torch.device("cpu"), torch.device("cuda")


@pytest.fixture
def compiler(monkeypatch):
    """A compiler that changes nothing, and records its modes and the batches that it is given."""
    record = SimpleNamespace(works=True, modes=[], shapes=[])

    def compile(forward, *, dynamic, mode):
        record.modes.append(mode)
        return lambda own, batches: record.shapes.append(shape_of(batches)) or forward(own, batches)

    monkeypatch.setattr(compiling, "compiler_works", lambda: record.works)
    monkeypatch.setattr(torch, "compile", compile)
    return record


@pytest.mark.parametrize(
    ("setting", "batches", "device", "works", "chosen"),
    [
        ("auto", REPAYS, CPU, True, "auto"),
        ("auto", REPAYS - 1, CPU, True, False),
        ("auto", REPAYS, CPU, False, False),
        ("auto", REPAYS, GPU, True, False),
        (True, 1, CPU, True, True),
        (True, 1, GPU, False, True),
        (False, REPAYS, CPU, True, False),
    ],
)
def test_the_choice(setting, batches, device, works, chosen, compiler):
    compiler.works = works
    assert choose_compiling(setting, batches, device) == chosen


@pytest.mark.parametrize(("setting", "message"), [(True, r"needs a C\+\+ compiler"), ("yes", "Use auto, True or")])
def test_a_setting_that_cannot_work_is_named(setting, message, compiler):
    compiler.works = False
    with pytest.raises(InputError, match=message):
        choose_compiling(setting, 1, CPU)


class Echo(torch.nn.Module):
    def forward(self, batches):
        return batches


def mixed_loader(length):
    """Of ten batches, six are small, three have more boxes, and one is larger."""
    kinds = [((32, 32), 2)] * 6 + [((32, 32), 9)] * 3 + [((64, 32), 2)]
    dataset = [{"source": random_batch(0, [size], [boxes])} for size, boxes in kinds]
    return SimpleNamespace(dataset=dataset, sampler=[number % 10 for number in range(length)])


@pytest.mark.parametrize(("times", "frequent"), [(1, []), (2, [0]), (4, [0, 6]), (10, [0, 6, 9])])
def test_a_shape_is_compiled_if_it_alone_repays(times, frequent):
    loader = mixed_loader(times * REPAYS)
    assert frequent_shapes(loader) == {shape_of(loader.dataset[number]) for number in frequent}


def test_rare_shapes_run_uncompiled_and_torchs_settings_are_restored(compiler):
    model, loader = Echo(), mixed_loader(2 * REPAYS)
    with compile_step(model, "auto", loader, CPU, 1)():
        assert torch.are_deterministic_algorithms_enabled()
        assert all(model(batches) is batches for batches in loader.dataset)
    assert compiler.shapes == [shape_of(loader.dataset[0])] * 6
    assert not torch.are_deterministic_algorithms_enabled() and torch.utils.deterministic.fill_uninitialized_memory


def test_accumulated_gradients_never_meet_cuda_graphs(compiler):
    for batches_a_step in (1, 2):
        compile_step(Echo(), True, None, GPU, batches_a_step)
    assert compiler.modes == ["reduce-overhead", None]


class Scale(torch.nn.Linear):
    def forward(self, batches):
        return (batches["source"].images.float().mean() * self.weight).square().sum()


def test_a_copy_of_a_compiled_model_uses_its_own_weights(compiler):
    model, loader = Scale(1, 1), mixed_loader(1)
    compile_step(model, True, loader, CPU, 1)
    other = copy.deepcopy(model)
    torch.nn.init.zeros_(other.weight)
    assert other(loader.dataset[0]) == 0 < model(loader.dataset[0])


def test_auto_outlives_a_backward_pass_that_does_not_compile(monkeypatch):
    def refuse(graph, inputs):
        raise RuntimeError("unsupported")

    backend = aot_autograd(fw_compiler=lambda graph, inputs: graph, bw_compiler=refuse)
    monkeypatch.setattr(compiling, "compiler_works", lambda: True)
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    model, loader = Scale(1, 1), mixed_loader(2 * REPAYS)
    with compile_step(model, "auto", loader, CPU, 1)():
        model(loader.dataset[0]).backward()
    mean = loader.dataset[0]["source"].images.float().mean()
    torch.testing.assert_close(model.weight.grad, 2 * mean**2 * model.weight.detach())


def run_and_resume(scenes, folder, between=lambda: None):
    """Returns both runs' model files and stored choices."""

    def run(name, **options):
        often = {"default_hooks__checkpoint__interval": 1, "data__source__val": None, "data__target__val": None}
        train(tiny_config("source", scenes, folder / name, **often, **options))
        return (folder / name / "model.pth").read_bytes(), json.loads((folder / name / "run.json").read_text())[
            "compile"
        ]

    first = run("whole")
    shutil.copytree(folder / "whole", folder / "cut", ignore=shutil.ignore_patterns("model.pth", "res*", "iter_[23]*"))
    between()
    return first, run("cut", resume=True)


@pytest.mark.parametrize("at_first", [False, True])
def test_a_run_resumes_when_a_compiler_comes_or_goes(at_first, compiler, scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "REPAYS", 3)
    compiler.works = at_first
    first, second = run_and_resume(scenes, tmp_path, lambda: setattr(compiler, "works", not at_first))
    assert first[1] == second[1] == ("auto" if at_first else False)
    assert len(compiler.shapes) == (3 if at_first else 0)


def test_a_really_compiled_run_resumes_exactly(scenes, tmp_path, monkeypatch):
    if not compiling.compiler_works():
        pytest.skip("no C++ compiler")
    monkeypatch.setattr(compiling, "REPAYS", 3)
    counters = torch._dynamo.utils.counters
    counters.clear()
    first, second = run_and_resume(scenes, tmp_path)
    assert first == second and first[1] == "auto"
    assert counters["stats"]["unique_graphs"] == 2 and not counters["graph_break"]  # one for each run
    assert counters["frames"]["ok"] == counters["frames"]["total"]
