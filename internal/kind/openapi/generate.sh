#!/usr/bin/env bash
# Rebuilds definitions.zip and types.txt from the Go types of the Kubernetes modules in go.mod.
set -euo pipefail
cd "$(dirname "$0")"
work=generated
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/bin"

packages=(
  k8s.io/apimachinery/pkg/{apis/meta/v1,api/resource,runtime,util/intstr}
  k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1
  k8s.io/kube-aggregator/pkg/apis/apiregistration/v1
  k8s.io/api/{admissionregistration,apps,authentication,authorization,autoscaling,batch,certificates}/v1
  k8s.io/api/{coordination,core,discovery,events,flowcontrol,networking,node,policy,rbac,resource}/v1
  k8s.io/api/{scheduling,storage,storagemigration}/v1 k8s.io/api/autoscaling/v2
  k8s.io/api/scheduling/v1alpha3 # a Job refers to it
)
version=$(go list -m -f '{{.Version}}' k8s.io/kube-openapi)
GOBIN=$PWD/$work/bin go install "k8s.io/kube-openapi/cmd/openapi-gen@$version"
"$work/bin/openapi-gen" --output-dir "$work" --output-pkg main --output-file definitions.go \
  --report-filename "$work/report" "${packages[@]}"

sed -i.bak 's/^package .*/package main/' "$work/definitions.go"
cat >"$work/main.go" <<'GO'
package main

import (
	"log"

	"github.com/coracle/coracle/internal/kind/openapi/pack"
)

func main() {
	if err := pack.Write(GetOpenAPIDefinitions); err != nil {
		log.Fatal(err)
	}
}
GO
go run "./$work"
