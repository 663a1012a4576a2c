# Each target installs the tools that it needs under bin/.
BUF := @bufbuild/buf@1.76.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
INSTALL := GOGC=400 GOBIN=$(CURDIR)/bin go install -ldflags='-s -w'

FUZZTIME ?= 20s
TRACES ?= $(foreach name,pat day book fund ops coding page elements cluster,examples/traces/$(name).jsonl)

GORELEASER ?= goreleaser
# The same as in .goreleaser.yaml.
PLATFORMS := $(foreach os,linux darwin windows,$(os)_amd64 $(os)_arm64)

SDKS := sdk/python sdk/typescript
# The providers' SDKs and the benchmarks' peers are in modules of their own, out of users' builds.
GO_MODULES := . bench client/providers examples/go
# Two of those SDKs are huge, and compile twice as fast with no inlining or debug data.
test-go lint-go: export GOFLAGS := $(shell go env GOFLAGS) \
	$(foreach owner,anthropics openai,'-gcflags=github.com/$(owner)/...=-l -dwarf=false')

.PHONY: demo build dist release test test-go test-sdks test-slow race lint lint-go lint-python lint-typescript generate check-generated fuzz \
	load soak bench bench-bill bench-gateway bench-proxy bench-tokens bench-frames bench-core bench-commands bench-clients

demo: build ## Replay a trace through the real server
	bin/framectl replay examples/traces/pat.jsonl

build: ## Build bin/frame-server and bin/framectl
	go build -o bin/ ./cmd/...

dist: ## Write this machine's wheel and npm package to dist/
	$(foreach sdk,$(SDKS),$(MAKE) -C $(sdk) dist &&) true

release: ## Write every platform's binaries, wheel and npm package to dist/, with checksums
	@command -v $(GORELEASER) >/dev/null || { echo "make release needs GoReleaser 2; see docs/install.md" >&2; exit 1; }
	$(GORELEASER) release --snapshot --clean
	rm -rf dist && mkdir dist
	cp build/release/*.tar.gz build/release/*.zip dist/
	for platform in $(PLATFORMS); do for sdk in $(SDKS); do \
		$(MAKE) -C $$sdk dist BINARIES=$(CURDIR)/build/release/$$platform GOOS=$${platform%_*} GOARCH=$${platform#*_} || exit; \
	done; done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) kernelframe* >SHA256SUMS

test: test-go test-sdks ## Run the tests of the server, framectl and the three clients

test-go:
	go test ./...
	go -C bench test ./...
	go -C client/providers test ./...

# Each suite keeps one core busy, so they run side by side, on programs that are built before either starts.
test-sdks: build
	go build -o bin/mockprovider ./testing/mockprovider/cmd
	$(MAKE) -C sdk/python test & python=$$!; $(MAKE) -C sdk/typescript test; typescript=$$?; wait $$python && exit $$typescript

test-slow: ## Run the tests that install packages, or need Chromium, Java, Prometheus or HAProxy
	$(foreach sdk,$(SDKS),$(MAKE) -C $(sdk) test-install &&) true
	go test -tags browser ./cmd/framectl/internal/page
	$(foreach folder,testing/frameworks examples/java deploy,$(MAKE) -C $(folder) test &&) true

# GOFLAGS reaches the server that the gateway's tests build.
race: export CGO_ENABLED := 1
race: ## Run the race detector on the packages that share memory between goroutines
	go test -race ./service/... ./client/... ./cmd/frame-server ./cmd/framectl/internal/endpoint ./internal/tokens
	go test -race ./cmd/framectl -run Advi
	GOFLAGS="$$(go env GOFLAGS) -race" GORACE=halt_on_error=1 go test ./gateway -run 'Forks|Replicas|ToolLoops|ByteForByte'

lint: lint-go lint-python lint-typescript ## Run every linter and type checker

lint-python lint-typescript:
	$(MAKE) -C $(@:lint-%=sdk/%) lint

lint-go: bin/buf bin/golangci-lint
	bin/buf lint
	bin/buf format --diff --exit-code
	$(foreach module,$(GO_MODULES),(cd $(module) && go vet -tags browser,deploy ./... && $(CURDIR)/bin/golangci-lint run) &&) true

generate: bin/buf bin/protoc-gen-go bin/protoc-gen-go-grpc ## Write each language's code from proto/ and sdk/
	bin/buf generate
	go generate ./client/...
	$(foreach sdk,$(SDKS),$(MAKE) -C $(sdk) generate &&) true

check-generated: bin/buf bin/protoc-gen-go bin/protoc-gen-go-grpc
	bin/buf generate --output build/generated
	diff -r gen build/generated/gen
	$(foreach sdk,$(SDKS),$(MAKE) -C $(sdk) check-generated &&) true

fuzz: ## Run each fuzz target for FUZZTIME
	go test ./kernel -run '^$$' -fuzz FuzzFromJSON -fuzztime $(FUZZTIME)
	go test ./guards -run '^$$' -fuzz FuzzRead -fuzztime $(FUZZTIME)
	go test . -run '^$$' -fuzz FuzzTranscript -fuzztime $(FUZZTIME)
	go test ./encoder -run '^$$' -fuzz FuzzDelta -fuzztime $(FUZZTIME)
	go test ./prompt -run '^$$' -fuzz FuzzPrepare -fuzztime $(FUZZTIME)
	go test ./internal/tokens -run '^$$' -fuzz FuzzCount -fuzztime $(FUZZTIME)

load: ## Send streams of many turns with ghz
	$(MAKE) -C deploy load

soak: ## Hold the server to its memory figures, at full length
	go test -v -count=1 -timeout 30m ./testing/soak -long

bench: bench-bill bench-gateway bench-tokens bench-frames bench-core bench-commands bench-clients ## Measure all of docs/performance.md

bench-bill: ## Price prepare against JSON, in each condition
	go -C bench run ./bill $(abspath $(filter-out %/pat.jsonl,$(TRACES)))

bench-gateway: build ## Price the gateway and shadow mode, and weigh its CPU against other proxies'
	go -C bench run ./bill --way gateway $(abspath $(filter-out %/pat.jsonl,$(TRACES)))
	go -C bench run ./bill --way shadow --each $(abspath $(filter-out %/pat.jsonl,$(TRACES)))
	$(MAKE) bench-proxy

bench-proxy: build
	$(MAKE) -C testing/frameworks .venv/ready
	go -C bench run ./proxy --server ../bin/frame-server --litellm ../testing/frameworks/.venv/bin/litellm ../examples/traces/day.jsonl

bench-tokens:
	go -C bench run ./tokens $(abspath $(TRACES))

bench-frames: build
	go -C bench run ./frames --server ../bin/frame-server $(abspath $(TRACES))
	go -C bench run ./frames --server ../bin/frame-server --streams 32 --rounds 6 --time 4s --only '^[^,]*$$' $(abspath $(TRACES))

bench-core:
	go test ./service -run '^$$' -bench Cores -cpu 1,2 -count 3
	go test . ./service ./internal/tokens -p 1 -run '^$$' -bench 'StateSize|ListEdit|TextEdit|Word|Restated|Resume' -count 3

bench-commands: build
	go -C bench run ./frames commands --server ../bin/frame-server --framectl ../bin/framectl $(abspath $(TRACES))

bench-clients:
	go -C client/providers test -run '^$$' -bench Turn
	$(foreach sdk,$(SDKS),$(MAKE) -C $(sdk) bench &&) true

# Its makers' build, since compiling it takes over a minute.
bin/buf:
	mkdir -p bin build/buf
	npm install --prefix build/buf --ignore-scripts --no-audit --no-fund --loglevel=error $(BUF)
	ln -sf ../build/buf/node_modules/.bin/buf $@
bin/golangci-lint:
	$(INSTALL) $(GOLANGCI_LINT)
bin/protoc-gen-go:
	$(INSTALL) $(PROTOC_GEN_GO)
bin/protoc-gen-go-grpc:
	$(INSTALL) $(PROTOC_GEN_GO_GRPC)
