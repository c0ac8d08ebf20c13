import json
import os
from functools import cache

import pytest
from tiny_run import write_scenes

from mmda.cli.main import main

# `make gpu-check` sets this. The other tests expect a CPU's exact results.
if not os.environ.get("MMDA_GPU_CHECK"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    collect_ignore = ["gpu"]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMDA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture(scope="session")
def home_model(tmp_path_factory):
    """Gives a family's saved model. Each is made when first asked for, as transformers is slow to import."""
    folder = tmp_path_factory.mktemp("home")

    @cache
    def saved(family):
        from families import save_home_model

        return save_home_model(family, folder)

    return saved


@pytest.fixture
def mmda(capfd):
    """Runs a command. Gives its JSON, or its messages if it is to fail; `said` holds those of the last call."""

    def call(*arguments, status=0):
        capfd.readouterr()
        assert main([*map(str, arguments), "--json"]) == status, capfd.readouterr().err
        out, call.said = capfd.readouterr()
        return call.said if status else json.loads(out)

    return call
