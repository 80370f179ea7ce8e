VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

# Linters that .ci/run had to install.
export PATH := $(PATH):$(CURDIR)/.tools/bin
# golangci-lint's cache keeps absolute paths, and cannot apply //nolint to
# findings that it remembers from another checkout.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

.PHONY: build deps servers test lint clients docs deploy-check bench chaos dist clean

build:
	$(GO_BUILD) -o bin/stockade ./cmd/stockade

deps:
	@scripts/deps.sh servers examples

servers:
	@scripts/deps.sh servers

test: deps
	go test $(ARGS) ./...
	go -C bench test $(ARGS) ./...

lint:
	golangci-lint run ./...
	cd bench && golangci-lint run ./...
	go vet ./...
	go -C bench vet ./...
	luacheck --quiet .
	stylua --check .
	cd internal/server/console && biome ci --error-on-warnings .
# conda-forge's tsc finds itself through CONDA_PREFIX.
	CONDA_PREFIX=$$(dirname "$$(command -v tsc)")/.. tsc --project internal/server/console

clients:
	@scripts/deps.sh servers clients
	clients/check

docs:
	@scripts/deps.sh servers examples clients
	go test -tags docs -count 1 $(ARGS) ./internal/testing/manual

deploy-check:
	@scripts/deps.sh servers deploy
	PATH="$$PATH:$(CURDIR)/.cache/deploy-tools/bin" go test -tags deploy -count 1 $(ARGS) ./internal/testing/deploytest

# These two echo nothing, so that ARGS=-json prints JSON alone.
bench: servers
	@go -C bench run . $(ARGS)

chaos: servers
	@go run ./internal/testing/chaos $(ARGS)

dist:
	scripts/dist.sh '$(VERSION)' env $(GO_BUILD)

clean:
	rm -rf bin dist
