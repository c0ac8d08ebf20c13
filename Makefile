PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: setup demo test gpu-check lint

setup: .venv/ready

# The last install runs only where opencv-python cannot load, as on servers without libGL.
.venv/ready: setup.cfg setup.py .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -e '.[dev]'
	$(BIN)/python -c 'import cv2' || { $(BIN)/pip uninstall -y opencv-python && \
		$(BIN)/pip install --force-reinstall --no-deps opencv-python-headless; }
	touch $@

demo: setup
	$(BIN)/python -m mmda.demo

test: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4

gpu-check: setup
	PYTHON=$(BIN)/python tools/gpu_check.sh

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
