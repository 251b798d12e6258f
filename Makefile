GO ?= go
GOTEST ?= $(GO) test
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
NFPM ?= $(GO) run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 windows/amd64 darwin/amd64 darwin/arm64 freebsd/amd64
VERSION ?= $(shell sh scripts/version)
# Arguments for make run.
ARGS ?=

PROGRAM := bin/saltlink$(if $(filter Windows_NT,$(OS)),.exe)
SOURCES := go.mod go.sum $(shell find backend cmd demo internal probes themes tui -type f ! -path '*/testdata/*')
BUILD = $(GO) build -trimpath -ldflags '-s -w -X saltlink/cmd/cli.Version=$(VERSION)'

# Extra flags for go test, such as -race or -run.
TESTFLAGS ?=
# The property tests draw the same cases every time. 0 draws new ones.
export RAPID_SEED ?= 1
# The unit tests come first, before real Salt takes the processors.
PACKAGES = $(shell $(GO) list ./... | grep -v '^saltlink/e2e') ./e2e/...

RELEASES := 3002.2 3006.9 3008.6
ALL_RELEASES := $(RELEASES) 3003 3005.5 3006.29 3006.30 3007.1 3007.16 3007.17 3008.7 onedir

.DELETE_ON_ERROR:
.PHONY: build run install uninstall dist docs picture clean test test-short test-matrix test-windows soak test-busy test-fleet bench fuzz lint api cross

# install asks for the file, so that `make && sudo make install` needs no Go under sudo.
build $(PROGRAM): $(SOURCES)
	CGO_ENABLED=0 $(BUILD) -o $(PROGRAM) ./cmd/saltlink

run: build
	@if $(PROGRAM) check --json $(ARGS) 2>/dev/null | grep -q '"code": *"no-minion"'; \
	then exec $(PROGRAM) demo $(ARGS); else exec $(PROGRAM) $(ARGS); fi

INSTALLED := $(PROGRAM) share/man/man1/saltlink.1 share/bash-completion/completions/saltlink \
	share/zsh/site-functions/_saltlink share/fish/vendor_completions.d/saltlink.fish share/saltlink/saltlink.ps1
TOP = $(DESTDIR)$(PREFIX)

# Completions go straight to their place, so that sudo leaves no file of root's in the checkout.
install: $(PROGRAM)
	umask 022 && mkdir -p $(foreach file,$(INSTALLED),"$(TOP)/$(dir $(file))")
	install -m 755 $(PROGRAM) "$(TOP)/$(PROGRAM)"
	install -m 644 packaging/saltlink.1 "$(TOP)/share/man/man1/saltlink.1"
	umask 022 && $(PROGRAM) completion bash >"$(TOP)/share/bash-completion/completions/saltlink"
	umask 022 && $(PROGRAM) completion zsh >"$(TOP)/share/zsh/site-functions/_saltlink"
	umask 022 && $(PROGRAM) completion fish >"$(TOP)/share/fish/vendor_completions.d/saltlink.fish"
	umask 022 && $(PROGRAM) completion powershell >"$(TOP)/share/saltlink/saltlink.ps1"

uninstall:
	rm -f $(foreach file,$(INSTALLED),"$(TOP)/$(file)")
	@rmdir "$(TOP)/share/saltlink" 2>/dev/null || true

dist: $(PROGRAM)
	@GO="$(GO)" BUILD="$(BUILD)" NFPM="$(NFPM)" VERSION="$(VERSION)" scripts/dist $(PLATFORMS)

docs:
	$(GO) run ./cmd/gendocs
	$(GO) test ./tui/keys -update

# The README's animation, from the running demo.
picture:
	$(GO) run ./e2e/picture

clean:
	rm -rf bin dist

# A failed installation does not stop the run: the tests that need the release skip, and say so.
test:
	-scripts/install-salt $(RELEASES)
	$(GOTEST) -count 1 -timeout 40m $(TESTFLAGS) $(PACKAGES)

test-short:
	$(GOTEST) -short $(TESTFLAGS) ./...

test-matrix:
	scripts/install-salt $(ALL_RELEASES)
	SALTLINK_MATRIX=1 $(GOTEST) -tags matrix -count 1 -timeout 6h $(TESTFLAGS) $(PACKAGES)

test-windows:
	scripts/test-windows

soak:
	scripts/install-salt 3006.29 3008.6
	SALTLINK_SOAK=30m $(GO) test -tags soak -count 1 -timeout 2h -v -run '^TestSoak$$' ./e2e/serve
	SALTLINK_SOAK=30m $(GO) test -count 1 -timeout 2h -run '^TestAnOpenConsoleChangesNothing$$' ./e2e

test-busy:
	scripts/install-salt $(ALL_RELEASES)
	SALTLINK_MATRIX=1 $(GO) test -count 1 -timeout 2h -v -run '^(TestMovesOfABusyMinion|TestTheGuardIsNeverWorseThanNone)$$' ./e2e ./e2e/serve

test-fleet:
	scripts/install-salt $(ALL_RELEASES)
	SALTLINK_MATRIX=1 $(GO) test -tags soak -count 1 -timeout 1h -p 1 -parallel 1 -v -run '^TestWhatAFleet' ./backend/observe ./e2e/serve

bench:
	scripts/bench

fuzz:
	scripts/fuzz

lint:
	GOBIN=$(CURDIR)/bin $(GO) install $(GOLANGCI_LINT)
	bin/golangci-lint run
	GOOS=windows bin/golangci-lint run
	$(GO) vet ./...

api:
	scripts/api

cross:
	for os in linux windows darwin freebsd; do CGO_ENABLED=0 GOOS=$$os $(GO) build ./... || exit; done
