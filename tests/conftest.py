import pytest

import mmda.compat  # noqa: F401
from mmda.demo.scenes import write_set


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMDA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Small drawn sets, each a folder with its COCO file beside it."""
    root = tmp_path_factory.mktemp("scenes")
    for seed, (name, count) in enumerate({"clear": 5, "clear_val": 3, "hazy": 4, "hazy_val": 3}.items()):
        write_set(root / name, count, hazy="hazy" in name, seed=seed, size=(96, 64))
    return root
