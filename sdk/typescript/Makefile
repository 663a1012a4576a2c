ROOT := ../..
EXAMPLES := $(ROOT)/examples/typescript
BIN := $(CURDIR)/node_modules/.bin
INSTALLED := node_modules/.package-lock.json
NPM_CI := npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
PRETTIER := $(BIN)/prettier --print-width 120 --log-level warn src test bench *.mjs '!src/gen' $(EXAMPLES)/*.ts
STAGE := $(ROOT)/build/npm

# npm's names for the platform that a package is for.
GOOS ?= $(shell go env GOHOSTOS)
GOARCH ?= $(shell go env GOHOSTARCH)
NPM_OS = $(GOOS:windows=win32)
NPM_CPU = $(GOARCH:amd64=x64)
EXE = $(if $(filter windows,$(GOOS)),.exe)

.PHONY: dist examples test test-install lint format generate check-generated bench server mock buf

dist: dist/index.js ## Write this machine's package to dist/, or with BINARIES=DIR GOOS=... GOARCH=... another platform's
	rm -rf $(STAGE)
	mkdir -p $(STAGE)/bin $(ROOT)/dist
	cp -r dist package.json README.md $(ROOT)/LICENSE $(STAGE)
ifdef BINARIES
	install -m 755 "$(BINARIES)/frame-server$(EXE)" "$(BINARIES)/framectl$(EXE)" $(STAGE)/bin
else
	CGO_ENABLED=0 GOOS=$(GOOS) GOARCH=$(GOARCH) \
		go -C $(ROOT) build -trimpath -ldflags='-s -w' -o "$(abspath $(STAGE))/bin/" ./cmd/frame-server ./cmd/framectl
endif
	cd $(STAGE) && npm pkg delete scripts devDependencies && npm pkg set 'os[0]=$(NPM_OS)' 'cpu[0]=$(NPM_CPU)'
	name=$$(cd $(STAGE) && npm pack --silent) && mv $(STAGE)/$$name $(ROOT)/dist/$${name%.tgz}-$(NPM_OS)-$(NPM_CPU).tgz

examples: server mock dist/index.js $(EXAMPLES)/$(INSTALLED) ## Build and install what the examples need

test: server mock dist/index.js ## Run the tests against the real server
	node --expose-gc --test-reporter=spec test/all.mjs

test-install: examples dist ## Install the package in each documented way, and run the examples, Bun and Next.js on it
	node --test --test-reporter=spec test/examples.mjs test/install.mjs test/runtimes.mjs

lint: dist/index.js $(EXAMPLES)/$(INSTALLED) ## Check types, lint and layout
	$(BIN)/tsc --project $(EXAMPLES)
	cd $(ROOT) && $(BIN)/eslint --max-warnings 0 --config sdk/typescript/eslint.config.mjs sdk/typescript examples/typescript cmd/framectl/internal/page
	$(PRETTIER) --check

format: $(INSTALLED)
	$(PRETTIER) --write

generate: buf $(INSTALLED) ## Write src/gen/ from proto/
	$(ROOT)/bin/buf generate

check-generated: buf $(INSTALLED)
	$(ROOT)/bin/buf generate --output $(ROOT)/build/generated-typescript
	diff -r src/gen $(ROOT)/build/generated-typescript/src/gen

bench: server dist/index.js ## Time a turn of prepare and of the adapter, at 20 and at 2,000 messages
	node --no-warnings bench/prepare.mjs

server:
	$(MAKE) -C $(ROOT) build
	mkdir -p bin
	ln -sf $(abspath $(ROOT)/bin/frame-server $(ROOT)/bin/framectl) bin/

mock:
	go -C $(ROOT) build -o bin/mockprovider ./testing/mockprovider/cmd

buf:
	$(MAKE) -C $(ROOT) bin/buf

dist/index.js: $(INSTALLED) tsconfig.json $(shell find src)
	rm -rf dist
	$(BIN)/tsc --noEmitOnError

$(INSTALLED): package-lock.json
	$(NPM_CI)

$(EXAMPLES)/$(INSTALLED): $(EXAMPLES)/package-lock.json | dist/index.js
	cd $(EXAMPLES) && $(NPM_CI)
