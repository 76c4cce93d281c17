# A thin front to the presets in CMakePresets.json.
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
PYTHON ?= python3
BUILD = cmake --build --preset default -j $(JOBS)

.PHONY: all configure python-env python demo test test-folder test-torch test-aarch64 refresh conformance
.PHONY: wheel docs gpu-check gpu-bundle bench headers lint clean

all: configure
	$(BUILD) --target graft bril_opt average_opt

configure:
	@scripts/install-packages build
	@cmake --preset default --log-level=WARNING >/dev/null

python-env: configure
	@scripts/install-packages test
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

# Builds, without optimisation, only what the tests of FOLDER need, and runs them. ARGS go to ctest.
test-folder: python-env
	@test -f "$(FOLDER)/CMakeLists.txt" || { echo "usage: make test-folder FOLDER=test/ir"; exit 2; }
	@cmake --preset quick --log-level=WARNING -DGRAFT_PYTHON=$(CURDIR)/build/python-venv/bin/python >/dev/null
	cmake --build build-quick -j $(JOBS) --target $(FOLDER:/=)/all
	ctest --test-dir build-quick/$(FOLDER) -j $(JOBS) --output-on-failure --no-tests=error $(ARGS)

test-aarch64:
	@scripts/install-packages build
	@scripts/install-packages aarch64
	scripts/test-aarch64

wheel:
	PYTHON=$(PYTHON) scripts/wheel

docs:
	@scripts/install-packages docs
	@mkdir -p build
	doxygen docs/Doxyfile
	@echo "The reference is in build/docs/index.html"

# The tests of the torch.compile backend. PyTorch takes several GB.
test-torch: python
	@PYTHON=$(PYTHON) scripts/python-venv build/torch-venv test/python/torch/requirements.txt
	PYTHONPATH=build/python GRAFT_BUILD=$(CURDIR)/build build/torch-venv/bin/python -m pytest test/python/torch \
	  test/compat/v0_1_torch.py

# Runs kernels that Triton compiled in the simulator, as an outside check of it.
.PHONY: test-triton
test-triton: configure
	$(BUILD) --target run_ptx
	@PYTHON=$(PYTHON) scripts/python-venv build/triton-venv test/triton/requirements.txt
	RUN_PTX=$(CURDIR)/build/test/triton/librun_ptx.so TRITON_CACHE_DIR=build/triton-cache \
	  build/triton-venv/bin/python -m pytest test/triton

# The tests of the CUDA path again, with NVRTC from CUDA 12.
.PHONY: test-cuda12
CUDA12 = $(CURDIR)/build/cuda12-venv
test-cuda12: python-env
	$(BUILD)
	@PYTHON=$(PYTHON) scripts/python-venv $(CUDA12) test/gpu/cuda12-requirements.txt
	VIRTUAL_ENV=$(CUDA12) CUDA_HOME= CUDA_PATH= GRAFT_TEST_NVRTC=12 ctest --preset default -j $(JOBS) -R 'gpu|sim|cuda'

# Counts the operators of PyTorch's OpInfo that the backend compiles, and checks them. ARGS go to the script.
.PHONY: opinfo
opinfo: python
	@PYTHON=$(PYTHON) scripts/python-venv build/torch-venv test/python/torch/requirements.txt
	PYTHONPATH=build/python build/torch-venv/bin/python test/python/torch/opinfo.py $(ARGS)

# Rewrites the expectations of the text tests.
refresh: python-env
	$(BUILD)
	GRAFT_REFRESH=1 ctest --preset default -j $(JOBS) -L text

# What the GPU check runs, with the Python package for the version of PYTHON.
.PHONY: gpu-programs
GPU_VENV = build/gpu-venv-$(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')
gpu-programs: configure
	@PYTHON=$(PYTHON) scripts/python-venv $(GPU_VENV) test/python/requirements.txt
	@cmake --preset default --log-level=WARNING -DGRAFT_PYTHON=$(CURDIR)/$(GPU_VENV)/bin/python >/dev/null
	$(BUILD) --target graft test_gpu graft_python

gpu-check: gpu-programs
	$(PYTHON) bench/models/gpu_check.py build $(GPU_CHECK)

gpu-bundle: gpu-programs
	PYTHON=$(PYTHON) scripts/gpu-bundle

# Runs the ONNX project's node tests, from SUITE=DIR, and rewrites the table of supported operators.
TARGETS ?= interp host cuda-sim
conformance: all
	@test -n "$(SUITE)" || { echo "usage: make conformance SUITE=DIR [TARGETS='interp host']"; exit 2; }
	python3 scripts/conformance.py build/bin/graft "$(SUITE)" docs/operators.md $(TARGETS)

bench: configure
	$(BUILD) --target graft graft_precompiled bench_overhead bench_scopes
	python3 bench/run.py build

# Graft's e-graph beside egglog's.
.PHONY: bench-egraph
bench-egraph: configure
	$(BUILD) --target bench_egraph
	@PYTHON=$(PYTHON) scripts/python-venv build/egglog-venv bench/egraph/requirements.txt
	build/egglog-venv/bin/python bench/egraph/compare.py build/bin/bench_egraph $(ARGS)

# Graft's passes beside those of Paddle's PIR.
.PHONY: bench-pir
bench-pir: python
	@PYTHON=$(PYTHON) scripts/python-venv build/paddle-venv bench/pir/requirements.txt
	PYTHONPATH=build/python GLOG_minloglevel=2 build/paddle-venv/bin/python bench/pir/compare.py $(ARGS)

headers:
	@scripts/install-packages lint
	python3 scripts/check_headers.py

lint: python-env
	@scripts/install-packages lint
	scripts/lint

clean:
	rm -rf build build-quick build-sanitize build-fuzz build-tsan build-aarch64

# The checks of docs/checking.md that need a build of their own.
.PHONY: sanitize fuzz tsan
sanitize: configure
	$(BUILD) --target graft
	@scripts/install-packages lint
	@cmake --preset sanitize --log-level=WARNING >/dev/null
	cmake --build build-sanitize -j $(JOBS) --target graft fuzz_readers sample_opt test_ir test_rewrite test_graph
	ASAN_OPTIONS=allocator_may_return_null=1:exitcode=99 UBSAN_OPTIONS=exitcode=99 \
	  ctest --test-dir build-sanitize -j $(JOBS) --output-on-failure --no-tests=error \
	  -R '^(ir|rewrite|graph|opt_text|scalar_text|scalar_random_passes|readers|preprocess.*|lowering.*)$$'
	python3 test/compilers/same_output.py build/bin/graft build-sanitize/bin/graft build/data

# FUZZ goes to scripts/fuzz.py, as in FUZZ='onnx --seconds 60'.
fuzz: configure
	$(BUILD) --target graft
	@scripts/install-packages lint
	@cmake --preset fuzz --log-level=WARNING >/dev/null
	cmake --build build-fuzz -j $(JOBS) --target fuzz_readers
	python3 scripts/fuzz.py build-fuzz $(FUZZ)

tsan:
	@scripts/install-packages build
	@cmake --preset tsan --log-level=WARNING >/dev/null
	cmake --build build-tsan -j $(JOBS) --target test_threads test_rewrite
	ctest --test-dir build-tsan --output-on-failure --no-tests=error -R '^(threads|rewrite)$$'

# Graft's host kernels beside ONNX Runtime, OpenVINO, Inductor and JAX. ARGS go to scripts/bench-models.
.PHONY: bench-models
bench-models: python-env
	$(BUILD) --target graft bench_model_runner bench_call_time graft_python run_module
	scripts/bench-models $(ARGS)
