// Package resource defines the kinds of the API group resource.k8s.io.
package resource

import (
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	deviceClass   = resourcev1.DeviceClass
	taintRule     = resourcev1.DeviceTaintRule
	claim         = resourcev1.ResourceClaim
	claimTemplate = resourcev1.ResourceClaimTemplate
	resourceSlice = resourcev1.ResourceSlice
)

// declaredSince is the release that began to run the rules which these types declare. Some refuse what 1.34 accepts.
const declaredSince = 35

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	version := resourcev1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{Version: version, Resource: "deviceclasses"}, deviceClasses),
		define.Kind(define.Names{Version: version, Resource: "devicetaintrules", Status: true}, taintRules),
		define.Kind(define.Names{Version: version, Resource: "resourceclaims", Namespaced: true, Status: true}, claims),
		define.Kind(define.Names{Version: version, Resource: "resourceclaimtemplates", Namespaced: true}, claimTemplates),
		slicesRow,
	}
}

// slicesRow makes its row only once it knows the release, as the selectable fields depend on that.
func slicesRow(env define.Environment) *kind.Kind {
	fields := map[string]string{resourcev1.ResourceSliceSelectorNodeName: "", resourcev1.ResourceSliceSelectorDriver: ""}
	if env.API.Since(37) {
		fields[resourcev1.ResourceSliceSelectorPoolName] = ""
	}
	names := define.Names{Version: resourcev1.SchemeGroupVersion, Resource: "resourceslices", Fields: fields}
	return define.Kind(names, resourceSlices)(env)
}
