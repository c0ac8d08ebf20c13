import pytest


@pytest.fixture
def folder(tmp_path_factory):
    """Unlike `tmp_path`, it has no "test" in its name, which would read as a split."""
    return tmp_path_factory.mktemp("set") / "x"
