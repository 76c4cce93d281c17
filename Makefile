# A thin front to the presets in CMakePresets.json.
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
PYTHON ?= python3
BUILD = cmake --build --preset default -j $(JOBS)

.PHONY: all configure demo test refresh gpu-check gpu-bundle lint clean

all: configure
	$(BUILD) --target graft

configure:
	@scripts/install-packages build
	@cmake --preset default --log-level=WARNING >/dev/null

demo: configure
	$(BUILD) --target transformer_block
	build/bin/transformer_block

test: configure
	$(BUILD)
	ctest --preset default -j $(JOBS)

# Rewrites the expectations of the text tests.
refresh: configure
	$(BUILD)
	GRAFT_REFRESH=1 ctest --preset default -j $(JOBS) -L text

gpu-check: configure
	$(BUILD) --target graft test_gpu
	$(PYTHON) bench/models/gpu_check.py build $(GPU_CHECK)

gpu-bundle: configure
	$(BUILD) --target graft test_gpu
	scripts/gpu-bundle

lint: configure
	@scripts/install-packages lint
	scripts/lint

clean:
	rm -rf build
