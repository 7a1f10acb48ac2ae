# CORACLE_REFERENCE (a folder with kube-apiserver, kube-controller-manager, etcd, kubectl, helm and k9s) and
# CORACLE_CORPUS (a folder of published CRDs) add the tests that need them. See docs/development.md.

TOOLS := $(CURDIR)/.tools
export PATH := $(PATH):$(TOOLS)
# The tests mostly wait, so more of them can run than there are cores.
TEST := go test -parallel 8 -timeout 20m $(TESTFLAGS)
HAVE_KUBECTL := $(or $(wildcard $(CORACLE_REFERENCE)/kubectl),$(shell command -v kubectl))

.PHONY: build test race lint bench generate

build:
	go build -o bin/coracle ./cmd/coracle

test: $(if $(HAVE_KUBECTL),,$(TOOLS)/kubectl)
	@test -n "$(CORACLE_REFERENCE)" || echo "CORACLE_REFERENCE is not set: skipping the runs against kube-apiserver"
	@test -n "$(CORACLE_CORPUS)" || echo "CORACLE_CORPUS is not set: skipping the tests with published CRDs and charts"
	$(TEST) ./...

# Only Coracle's own code can race, so the reference and the corpus stay out of it.
race: $(if $(HAVE_KUBECTL),,$(TOOLS)/kubectl)
	PATH="$(CORACLE_REFERENCE):$$PATH" CORACLE_REFERENCE= CORACLE_CORPUS= $(TEST) -race ./...

lint: $(if $(shell command -v golangci-lint),,$(TOOLS)/golangci-lint)
	go build ./...
	go vet ./...
	golangci-lint run

bench:
	go run ./bench

generate:
	go generate ./...

$(TOOLS)/kubectl: tools/kubectl/go.sum
	go build -C tools/kubectl -o $@ .

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
