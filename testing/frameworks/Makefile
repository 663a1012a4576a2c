# Runs others' SDKs and frameworks through the gateway. They are too heavy to install for make test.
ROOT := $(abspath ../..)
UV := $(ROOT)/build/python/uv/bin/uv

unexport PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX := $(ROOT)/build/python/bytecode

.PHONY: test lock

test: .venv/ready node_modules/.package-lock.json
	go -C $(ROOT) build -o bin/ ./cmd/frame-server
	go -C $(ROOT) build -o bin/mockprovider ./testing/mockprovider/cmd
	.venv/bin/pytest -q -p no:cacheprovider test_gateway.py $(PYTESTFLAGS)

lock: | $(UV) ## Write requirements.txt
	$(UV) pip compile -q --python-version 3.11 --no-header --no-annotate requirements.in -o requirements.txt

.venv/ready: requirements.txt | $(UV)
	$(UV) venv -q --clear --python python3 $(@D)
	$(UV) pip install -q --python $(@D) -r $<
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts

$(UV):
	$(MAKE) -C $(ROOT)/sdk/python $@
