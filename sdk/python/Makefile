# Each target sets up what it needs: tools in .venv and build/python, the Go programs in bin/.
PYTHON ?= python3
ROOT := $(abspath ../..)
BUILD := $(ROOT)/build/python
UV := $(BUILD)/uv/bin/uv
OURS := . $(ROOT)/examples/python
RUFF := .venv/bin/ruff --config pyproject.toml

DIST ?= $(ROOT)/dist
PYTESTFLAGS ?=

# The tests start many interpreters. With no bytecode, each would spend seconds compiling the providers' SDKs again.
unexport PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX := $(BUILD)/bytecode

.PHONY: test test-install lint dist bench generate check-generated lock programs stubs

test: .venv/ready programs ## Run the tests and the examples
	.venv/bin/pytest -q -m "not slow" $(PYTESTFLAGS)

test-install: .venv/ready programs ## Install from a wheel, a git URL and a clone, and run LiteLLM and deepagents
	.venv/bin/pytest -q -m slow tests/test_install.py tests/test_gateways.py $(PYTESTFLAGS)

lint: .venv/ready ## Run ruff and mypy
	$(RUFF) check $(OURS)
	$(RUFF) format --check $(OURS)
	.venv/bin/mypy src bench $(ROOT)/examples/python

dist: $(UV) ## Write this machine's wheel to dist/, or with BINARIES=DIR GOOS=... GOARCH=... another platform's
	$(if $(BINARIES),KERNELFRAME_BINARIES="$(abspath $(BINARIES))" GOOS=$(GOOS) GOARCH=$(GOARCH),go version &&) \
		$(UV) build -q --wheel --no-create-gitignore --python $(PYTHON) --out-dir $(DIST)

bench: .venv/ready programs ## Time a turn at 20 and 2,000 messages, for prepare and each adapter
	.venv/bin/python bench/turn.py

generate: stubs ## Write src/kernelframe/gen from proto/
	rm -rf src/kernelframe/gen
	cp -r $(BUILD)/gen src/kernelframe/gen

check-generated: stubs
	diff -r -x __pycache__ src/kernelframe/gen $(BUILD)/gen

lock: $(UV) ## Write requirements-dev.txt
	$(UV) pip compile -q --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml requirements-dev.in -o requirements-dev.txt

programs:
	go -C $(ROOT) build -o bin/ ./cmd/frame-server ./cmd/framectl
	mkdir -p src/kernelframe/bin
	ln -sf $(ROOT)/bin/frame-server $(ROOT)/bin/framectl src/kernelframe/bin/
	go -C $(ROOT) build -o bin/mockprovider ./testing/mockprovider/cmd

# protoc names modules after the proto package, kernelframe.v1. Ours move to kernelframe.gen.
stubs: $(BUILD)/protoc/ready
	rm -rf $(BUILD)/raw $(BUILD)/gen
	mkdir -p $(BUILD)/raw $(BUILD)/gen
	PATH="$(BUILD)/protoc/bin:$$PATH" python -m grpc_tools.protoc -I $(ROOT)/proto \
		--python_out=$(BUILD)/raw --mypy_out=quiet:$(BUILD)/raw $(ROOT)/proto/kernelframe/v1/*.proto
	cd $(BUILD)/raw/kernelframe/v1 && for file in *_pb2.py*; do \
		sed -E 's/kernelframe\.v1( import|\.[a-z_]+_pb2)/kernelframe.gen\1/g' $$file > $(BUILD)/gen/$$file; done
	touch $(BUILD)/gen/__init__.py

$(UV):
	$(PYTHON) -m venv $(BUILD)/uv
	$(BUILD)/uv/bin/pip install -q --disable-pip-version-check uv==0.14.0

$(BUILD)/protoc/ready: requirements-generate.txt | $(UV)
	$(UV) venv -q --clear --python $(PYTHON) $(@D)
	$(UV) pip install -q --python $(@D) -r $<
	touch $@

.venv/ready: requirements-dev.txt pyproject.toml | $(UV)
	$(UV) venv -q --clear --python $(PYTHON) $(@D)
	KERNELFRAME_BINARIES= $(UV) pip install -q --python $(@D) -r $< -e .
	touch $@
