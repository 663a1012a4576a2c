# docs/deploy.md says what each target needs.
GHZ := github.com/bojand/ghz/cmd/ghz@v0.121.0
OPERATOR := github.com/prometheus-operator/prometheus-operator@v0.85.0
ROOT := $(abspath ..)
CONDA := $(ROOT)/build/conda
GOTEST := go test -tags deploy -count=1

# Debian keeps haproxy in /usr/sbin.
export PATH := $(PATH):/usr/sbin

GOTESTFLAGS ?=
LOADFLAGS ?=

# $(call need,PROGRAMS) stops with the name of the first one that is missing.
need = @for program in $(1); do command -v $$program >/dev/null || \
	{ echo "$@ needs $$program on PATH: see docs/deploy.md" >&2; exit 1; }; done

.PHONY: test test-long test-kubernetes test-compose load up down prometheus-rule

# The checks mostly wait for scrapes and DNS, so all run at once.
test: $(ROOT)/bin/ghz ## The quick form of each check
	$(call need,prometheus promtool haproxy curl openssl)
	$(GOTEST) -parallel 16 $(GOTESTFLAGS) -skip 'Kubernetes|Compose' .

test-long: $(ROOT)/bin/ghz ## Monitoring under load and failover at full size, and the image's own build
	$(call need,prometheus haproxy openssl)
	$(GOTEST) -v -timeout 30m -run 'Monitoring|Failover|Image' -parallel 1 . -long

test-kubernetes: $(CONDA)/kubernetes ## Dry-run the manifests on a real API server
	$(call need,openssl)
	PATH="$</bin:$$PATH" $(GOTEST) -v -run Kubernetes . -operator $(OPERATOR)

test-compose: $(CONDA)/compose ## Check the compose file; no Docker engine is needed
	$(call need,openssl)
	PATH="$</bin:$$PATH" $(GOTEST) -v -run Compose .

load: $(ROOT)/bin/ghz ## Send multi-wake streams with ghz; LOADFLAGS=--help lists the options
	cd $(ROOT) && go build -o bin/ ./cmd/frame-server && go run ./deploy/load $(LOADFLAGS)

up: secrets ## Start the server, Prometheus and Grafana
	docker compose up --detach

down:
	docker compose down

secrets:
	$(call need,openssl)
	./make-secrets.sh $@

prometheus-rule: ## Print the rules as an object for the Prometheus Operator
	@printf 'apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: kernelframe\n  namespace: kernelframe\nspec:\n'
	@sed 's/^./  &/' prometheus/rules.yml

$(ROOT)/bin/ghz:
	GOGC=400 GOBIN=$(ROOT)/bin go install -ldflags='-s -w' $(GHZ)

$(CONDA)/kubernetes: PACKAGES := kubernetes-server kubernetes-client etcd
$(CONDA)/compose: PACKAGES := docker-compose
$(CONDA)/kubernetes $(CONDA)/compose:
	$(call need,micromamba)
	micromamba create --yes --quiet --prefix $@ --channel conda-forge $(PACKAGES)
