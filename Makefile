# CORACLE_REFERENCE (a folder with kube-apiserver, kube-controller-manager, kube-scheduler, etcd, kubectl, helm and k9s),
# CORACLE_CORPUS (a folder of published CRDs) and CORACLE_POSTGRES_18 (the folder of PostgreSQL 18's programs)
# add the tests that need them. See docs/development.md.

TOOLS := $(CURDIR)/.tools
export PATH := $(PATH):$(TOOLS)
# The tests mostly wait, so more of them can run than there are cores. Vetting is left to the lint target.
TEST := go test -vet=off -parallel 8 -timeout 30m $(TESTFLAGS)
HAVE_KUBECTL := $(or $(wildcard $(CORACLE_REFERENCE)/kubectl),$(shell command -v kubectl))
FIND_POSTGRES := command -v initdb || ls /usr/lib/postgresql/*/bin/initdb
FIND_PGBOUNCER := command -v pgbouncer || ls /usr/sbin/pgbouncer
APT_INSTALL = { sudo=$$(test "$$(id -u)" = 0 || echo sudo -n); $$sudo apt-get update -qq && \
  $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(1); } >/dev/null 2>&1
OIDC_PROVIDER := test/testdata/oidc-provider
NODE_INSTALL = { command -v node && command -v npm; } >/dev/null 2>&1 || $(call APT_INSTALL,nodejs npm)
# npm leaves .package-lock.json in node_modules when it has finished.
NPM_INSTALL = (cd $(1) && test -f node_modules/.package-lock.json && ! test package-lock.json -nt node_modules/.package-lock.json || \
  npm ci --ignore-scripts --no-audit --no-fund --loglevel error)
# The commit of the last release, whose Go API must keep working.
RELEASED ?= 15263e0
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

.PHONY: build test test-postgres-18 race fast-paths robustness shake lint lint-console apidiff bench dist generate
.PHONY: clients postgres pgbouncer oidc-provider chromium

# With cgo, kustomize's loader of Go plugins, which is never used, would make the linker keep unused code.
build:
	go build -buildvcs=auto -tags kustomize_disable_go_plugin_support -o bin/coracle ./cmd/coracle

test: clients postgres pgbouncer oidc-provider chromium
	@test -n "$(CORACLE_REFERENCE)" || echo "CORACLE_REFERENCE is not set: skipping the runs against kube-apiserver, and those with helm or k9s unless they are on the PATH"
	@test -n "$(CORACLE_CORPUS)" || echo "CORACLE_CORPUS is not set: skipping the tests with published CRDs and charts"
	@test -n "$(CORACLE_POSTGRES_18)" || echo "CORACLE_POSTGRES_18 is not set: skipping the second run of the store's tests, on PostgreSQL 18"
	$(TEST) ./...
	$(if $(CORACLE_POSTGRES_18),$(MAKE) test-postgres-18)

test-postgres-18: pgbouncer
	@"$(CORACLE_POSTGRES_18)/postgres" --version | grep -F '(PostgreSQL) 18' || \
	  { echo "CORACLE_POSTGRES_18 must name the folder of PostgreSQL 18's programs" >&2; exit 1; }
	CORACLE_POSTGRES="$(CORACLE_POSTGRES_18)" $(TEST) ./internal/storage/store ./internal/storage/store/postgres

# Only the server's own code, in the test's process, can be seen to race. kube-apiserver, the corpus and the browser stay out of it.
# So does the test that fills a namespace with 256 MiB of Pods, which takes the detector minutes. The other tests
# of the simulation keep every core busy, so they run apart from those whose requests have a minute to finish.
RACE = PATH="$(CORACLE_REFERENCE):$$PATH" CORACLE_REFERENCE= CORACLE_CORPUS= $(TEST) -race -skip TestCopiesOfALargeTemplate
# Besides those, the packages that only compute have nothing to race.
UNRACED := robustness|test/(simulation|console|parity)|internal/(bounds|jsonyaml|labelmatch|moment|ownerref|printable|kind/(plainjson|plainyaml|builtin)|shake/state|toolkit/typeschema)
race: clients postgres pgbouncer oidc-provider
	$(RACE) $(or $(PACKAGES),$$(go list ./... | grep -Ev '/($(UNRACED))$$'))
	$(if $(PACKAGES),,$(RACE) ./test/simulation)

# The seed 0 picks a fresh one, and prints it.
robustness: postgres
	cd test/robustness && go test -vet=off -timeout 4h -v -run TestAllFaultsInTurn \
	  -faults $(or $(FAULTS),1000) -seed $(or $(SEED),0) -parallel $(or $(CLUSTERS),8)

# Each seed is fresh, and is printed. Go fuzzes one target at a time.
FAST_PATHS := $(addprefix ./internal/kind/,plainjson plainyaml builtin custom ownership)
fast-paths:
	go test -vet=off -timeout 2h -v $(FAST_PATHS) -count $(or $(SEEDS),20) -run '^Test' -seed 0
	@set -e; for package in $(FAST_PATHS); do \
	  targets=$$(go test -vet=off -list '^Fuzz' $$package); \
	  for target in $$(echo "$$targets" | grep '^Fuzz'); do \
	    echo $$package $$target; go test -vet=off -timeout 0 $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(or $(FUZZTIME),1m); \
	  done; \
	done

shake:
	@test -n "$(CORACLE_REFERENCE)" || { echo "CORACLE_REFERENCE must name the folder with kube-controller-manager" >&2; exit 1; }
	go test -timeout 2h ./examples/operator -v -run TestShakeFindsNothing -disturbed-runs $(or $(RUNS),500)
	go test -timeout 2h ./shake -v -run TestNoFalseAlarmOnTheRealControllers -controller-faults 0

# The linter's cache names files by their paths. Shared with another checkout, it reports that one's files without their
# nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache
lint: lint-console $(if $(shell command -v golangci-lint),,$(TOOLS)/golangci-lint)
	go build ./...
	go vet ./...
	golangci-lint run

lint-console:
	@$(NODE_INSTALL)
	@$(call NPM_INSTALL,tools/console)
	tools/console/node_modules/.bin/tsc --project tools/console
	tools/console/node_modules/.bin/eslint --config tools/console/eslint.config.js --max-warnings 0 internal/console/page

apidiff: $(TOOLS)/apidiff
	$< $(RELEASED)

bench:
	go run ./bench -chart docs/performance.svg

dist:
	@mkdir -p dist
	@set -e; for platform in $(PLATFORMS); do \
	  os=$${platform%/*} arch=$${platform#*/}; name=coracle-$$os-$$arch; echo dist/$$name; \
	  rm -rf dist/$$name dist/$$name.*; mkdir -p dist/$$name/examples; \
	  CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -buildvcs=auto -trimpath -ldflags '-s -w' -o dist/$$name/ ./cmd/coracle; \
	  cp -R README.md LICENSE docs dist/$$name; cp -R examples/quickstart examples/chart dist/$$name/examples; \
	  tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; \
	done

generate:
	go generate ./...

clients: $(if $(HAVE_KUBECTL),,$(TOOLS)/kubectl)

postgres:
	@($(FIND_POSTGRES)) >/dev/null 2>&1 || $(call APT_INSTALL,postgresql) || \
	  echo "PostgreSQL is not installed, and apt-get could not install it: skipping the tests on PostgreSQL"

pgbouncer: postgres
	@($(FIND_PGBOUNCER)) >/dev/null 2>&1 || $(call APT_INSTALL,pgbouncer) || \
	  echo "PgBouncer is not installed, and apt-get could not install it: skipping the tests with a connection pooler"

oidc-provider:
	@{ $(NODE_INSTALL); } || \
	  { echo "Node.js is not installed, and apt-get could not install it: skipping the tests with an OIDC provider"; exit 0; }; \
	$(call NPM_INSTALL,$(OIDC_PROVIDER)) || echo "npm could not install oidc-provider: skipping the tests with an OIDC provider"

chromium:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null 2>&1 || \
	  $(call APT_INSTALL,chromium fonts-dejavu-core) || \
	  echo "Chromium is not installed, and apt-get could not install it: skipping the console's tests in a browser"

$(TOOLS)/kubectl: tools/kubectl/go.sum
	go build -C tools/kubectl -o $@ .

$(TOOLS)/apidiff: $(wildcard tools/apidiff/*)
	go build -C tools/apidiff -o $@ .

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
