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
SOURCES := go.mod go.sum $(shell find backend cmd demo probes themes tui -type f ! -path '*/testdata/*')
COMPLETIONS := $(addprefix bin/completions/saltlink.,bash zsh fish ps1)
BUILD = $(GO) build -trimpath -ldflags '-s -w -X saltlink/cmd/cli.Version=$(VERSION)'

# Extra flags for go test, such as -race or -run.
TESTFLAGS ?=

RELEASES := 3006.9 3008.4
ALL_RELEASES := $(RELEASES) 3006.29 3007.1 3007.16

.DELETE_ON_ERROR:
.PHONY: build run install uninstall dist docs clean test test-short test-matrix test-windows soak bench fuzz lint cross

# install asks for the file, so that `make && sudo make install` needs no Go under sudo.
build $(PROGRAM): $(SOURCES)
	CGO_ENABLED=0 $(BUILD) -o $(PROGRAM) ./cmd/saltlink

run: build
	@if $(PROGRAM) check --json $(ARGS) 2>/dev/null | grep -q '"code": *"no-minion"'; \
	then exec $(PROGRAM) demo $(ARGS); else exec $(PROGRAM) $(ARGS); fi

bin/completions/saltlink.%: $(PROGRAM)
	@mkdir -p $(@D)
	$(PROGRAM) completion $(subst ps1,powershell,$*) >$@

# Each is SOURCE:PLACE, with the place under PREFIX.
INSTALLED := $(PROGRAM):$(PROGRAM) packaging/saltlink.1:share/man/man1/saltlink.1 \
	bin/completions/saltlink.bash:share/bash-completion/completions/saltlink \
	bin/completions/saltlink.zsh:share/zsh/site-functions/_saltlink \
	bin/completions/saltlink.fish:share/fish/vendor_completions.d/saltlink.fish \
	bin/completions/saltlink.ps1:share/saltlink/saltlink.ps1

install: $(PROGRAM) $(COMPLETIONS)
	@umask 022; for pair in $(INSTALLED); do \
		place="$(DESTDIR)$(PREFIX)/$${pair#*:}"; mode=644; [ "$${pair%:*}" != $(PROGRAM) ] || mode=755; \
		mkdir -p "$${place%/*}" && install -m $$mode "$${pair%:*}" "$$place" && echo "$$place" || exit; \
	done

uninstall:
	@for pair in $(INSTALLED); do rm -fv "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; done
	@rmdir "$(DESTDIR)$(PREFIX)/share/saltlink" 2>/dev/null || true

dist: $(COMPLETIONS)
	GO="$(GO)" BUILD="$(BUILD)" NFPM="$(NFPM)" VERSION="$(VERSION)" scripts/dist $(PLATFORMS)

docs:
	$(GO) run ./cmd/gendocs

clean:
	rm -rf bin dist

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
	SALTLINK_SOAK=30m $(GO) test -tags soak -count 1 -timeout 2h -v -run '^TestSoak$$' ./e2e/serve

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
