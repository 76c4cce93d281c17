# A thin front to the presets in CMakePresets.json.
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
PYTHON ?= python3
BUILD = cmake --build --preset default -j $(JOBS)

.PHONY: all configure python-env python demo test test-torch refresh conformance gpu-check gpu-bundle bench headers lint clean

all: configure
	$(BUILD) --target graft

configure:
	@scripts/install-packages build
	@cmake --preset default --log-level=WARNING >/dev/null

python-env: configure
	@PYTHON=$(PYTHON) scripts/python-venv build/python-venv test/python/requirements.txt
	@cmake --preset default --log-level=WARNING -DGRAFT_PYTHON=$(CURDIR)/build/python-venv/bin/python >/dev/null

# Leaves the Python package in build/python.
python: python-env
	$(BUILD) --target graft_python

demo: configure
	$(BUILD) --target transformer_block
	build/bin/transformer_block

test: python-env
	$(BUILD)
	ctest --preset default -j $(JOBS)

# The tests of the torch.compile backend. PyTorch takes several GB.
test-torch: python
	@PYTHON=$(PYTHON) scripts/python-venv build/torch-venv test/python/torch/requirements.txt
	PYTHONPATH=build/python GRAFT_BUILD=$(CURDIR)/build build/torch-venv/bin/python -m pytest test/python/torch

# Rewrites the expectations of the text tests.
refresh: python-env
	$(BUILD)
	GRAFT_REFRESH=1 ctest --preset default -j $(JOBS) -L text

gpu-check: configure
	$(BUILD) --target graft test_gpu
	$(PYTHON) bench/models/gpu_check.py build $(GPU_CHECK)

gpu-bundle: configure
	$(BUILD) --target graft test_gpu
	scripts/gpu-bundle

# Runs the ONNX project's node tests, from SUITE=DIR, and rewrites the table of supported operators.
TARGETS ?= interp host cuda-sim
conformance: all
	@test -n "$(SUITE)" || { echo "usage: make conformance SUITE=DIR [TARGETS='interp host']"; exit 2; }
	python3 scripts/conformance.py build/bin/graft "$(SUITE)" docs/operators.md $(TARGETS)

bench: configure
	$(BUILD) --target graft bench_overhead bench_scopes
	python3 bench/run.py build

headers:
	@scripts/install-packages lint
	python3 scripts/check_headers.py

lint: python-env
	@scripts/install-packages lint
	scripts/lint

clean:
	rm -rf build

# Graft's host kernels beside ONNX Runtime and Inductor. ARGS go to bench/models/compare.py.
.PHONY: bench-models
bench-models: python-env
	$(BUILD) --target bench_model_runner bench_call_time graft_python
	scripts/bench-models $(ARGS)
