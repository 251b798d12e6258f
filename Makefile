GO ?= go
GOTEST ?= $(GO) test
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# Extra flags for go test, such as -race or -run.
TESTFLAGS ?=

RELEASES := 3006.9 3008.4
ALL_RELEASES := $(RELEASES) 3006.29 3007.1 3007.16

.PHONY: build test test-short test-matrix test-windows soak bench fuzz lint cross

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/saltlink ./cmd/saltlink

# A failed installation does not stop the run: the tests that need the release skip, and say so.
test:
	-scripts/install-salt $(RELEASES)
	$(GOTEST) -count 1 -timeout 40m $(TESTFLAGS) ./...

test-short:
	$(GOTEST) -short $(TESTFLAGS) ./...

test-matrix:
	scripts/install-salt $(ALL_RELEASES)
	SALTLINK_MATRIX=1 $(GOTEST) -count 1 -timeout 6h $(TESTFLAGS) ./...

test-windows:
	scripts/test-windows

soak:
	scripts/install-salt 3006.29 3008.4
	SALTLINK_SOAK=30m $(GO) test -count 1 -timeout 2h -v -run '^TestSoak$$' ./e2e/serve

bench:
	scripts/bench

fuzz:
	scripts/fuzz

lint:
	GOBIN=$(CURDIR)/bin $(GO) install $(GOLANGCI_LINT)
	bin/golangci-lint run
	GOOS=windows bin/golangci-lint run
	$(GO) vet ./...

cross:
	for os in linux windows darwin freebsd; do CGO_ENABLED=0 GOOS=$$os $(GO) build ./... || exit; done
