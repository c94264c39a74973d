PYTHON ?= python3
VIDEO ?= demo/bikes.mp4
BIN := .venv/bin
LONG_TESTS := tests/frames/test_cover.py tests/video/test_times.py tests/video/test_walking.py
QUICK_TESTS := tests/annotations tests/captions/endpoint tests/cli \
	$(filter-out $(LONG_TESTS),$(wildcard tests/video/test_*.py tests/frames/test_*.py))
# Handed over in the environment, so that no file name is read as shell code.
export VIDSIFT_DEMO_VIDEO := $(value VIDEO)
export VIDSIFT_BENCHMARK_VIDEOS := $(value VIDEOS)
unexport VIDEO VIDEOS
# The large packages are compiled as they are first imported, which spares minutes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick-test lint benchmark

demo: .venv/base $(if $(filter file,$(origin VIDEO)),demo/bikes.mp4)
	$(BIN)/vidsift select -k 4 -o demo/frames --sheet --overwrite -- "$$VIDSIFT_DEMO_VIDEO"

# With more threads than cores, the two workers spend minutes waiting for each other.
test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

# Most of the base install's part of the tests: it needs no PyTorch and downloads no model.
quick-test: .venv/base
	$(BIN)/pip install -q hypothesis pytest pytest-xdist
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m "not slow" $(QUICK_TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/base
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/speed.py $${VIDSIFT_BENCHMARK_VIDEOS:+"$$VIDSIFT_BENCHMARK_VIDEOS"}

demo/bikes.mp4: | .venv/base
	$(BIN)/python scripts/sample_video.py $@

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/dev: .venv/base
	$(BIN)/pip install -q --no-compile -e ".[torch,eval,ray,search,words,links,mcp,qwen,dev]"
	touch $@
