"""Map the one configs/ tree into the wheel, where MMEngine looks for `mmda::` configs."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["mmda*"]), "mmda.configs"],
    package_dir={"mmda.configs": "configs"},
    package_data={"mmda": ["py.typed", "report/templates/*"], "mmda.configs": ["**/*.py"]},
)
