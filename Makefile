# Each target installs the tools that it needs under bin/.
BUF := github.com/bufbuild/buf/cmd/buf@v1.76.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
INSTALL := GOBIN=$(CURDIR)/bin go install

GOTESTFLAGS ?=
FUZZTIME ?= 20s
TRACES ?= $(foreach name,pat day book fund ops,examples/traces/$(name).jsonl)

.PHONY: demo build test test-go lint lint-go generate check-generated fuzz bench-tokens

demo: build ## Replay a trace through the real server
	bin/framectl replay examples/traces/pat.jsonl

build: ## Build bin/frame-server and bin/framectl
	go build -o bin/ ./cmd/...

test: test-go ## Run every test

test-go:
	go test $(GOTESTFLAGS) ./...
	go -C bench test $(GOTESTFLAGS) ./...

lint: lint-go ## Run every linter and type checker

lint-go: bin/buf bin/golangci-lint
	bin/buf lint
	bin/buf format --diff --exit-code
	go vet ./...
	go -C bench vet ./...
	bin/golangci-lint run
	cd bench && ../bin/golangci-lint run

generate: bin/buf bin/protoc-gen-go bin/protoc-gen-go-grpc ## Write gen/ from proto/
	bin/buf generate

check-generated: bin/buf bin/protoc-gen-go bin/protoc-gen-go-grpc
	bin/buf generate --output build/generated
	diff -r gen build/generated/gen

fuzz: ## Run each fuzz target for FUZZTIME
	go test ./kernel -run '^$$' -fuzz FuzzFromJSON -fuzztime $(FUZZTIME)
	go test ./guards -run '^$$' -fuzz FuzzRead -fuzztime $(FUZZTIME)
	go test ./encoder -run '^$$' -fuzz FuzzDelta -fuzztime $(FUZZTIME)
	go test ./tokens -run '^$$' -fuzz FuzzCount -fuzztime $(FUZZTIME)

bench-tokens: ## Compare tokens with other formats on TRACES
	go -C bench run ./tokens $(abspath $(TRACES))

bin/buf:
	$(INSTALL) $(BUF)
bin/golangci-lint:
	$(INSTALL) $(GOLANGCI_LINT)
bin/protoc-gen-go:
	$(INSTALL) $(PROTOC_GEN_GO)
bin/protoc-gen-go-grpc:
	$(INSTALL) $(PROTOC_GEN_GO_GRPC)
