package builtin

import (
	"slices"

	"github.com/coracle/coracle/internal/kind"
)

// Kinds returns the built-in kinds, with their groups in the order of discovery.
func Kinds(env Environment) []*kind.Kind {
	rows := slices.Concat(
		[]row{namespaces(), pods(), bindings(), podTemplates(), services(), coreEvents()}, configKinds(), clusterKinds(), volumeKinds(),
		[]row{replicationControllers(), apiServices()}, appsKinds(), []row{events()}, reviewKinds(), autoscalingKinds(), batchKinds(),
		[]row{certificateRequests()}, networkingKinds(), []row{disruptionBudgets()}, rbacKinds(), storageKinds(), admissionKinds(),
		[]row{definitions(), priorityClasses(), leases(), runtimeClasses(), endpointSlices()}, deviceKinds(), flowControlKinds(),
	)
	kinds := make([]*kind.Kind, len(rows))
	for i, bind := range rows {
		kinds[i] = bind(env)
	}
	return kinds
}

// inAll is the category that kubectl get all shows.
func inAll() []string { return []string{"all"} }

func inExtensions() []string { return []string{"api-extensions"} }

// answersWithObject is the Deletion of a kind whose delete returns the object.
func answersWithObject() kind.Deletion { return kind.Deletion{ReturnsObject: true} }

// action describes a subresource that is created, and is of a type of its own.
func action(name string, codec kind.Typed) kind.Subresource {
	model, _ := codec.Make().(interface{ OpenAPIModelName() string })
	return kind.Subresource{Name: name, Verbs: []string{"create"}, Type: codec.Type, ModelName: model.OpenAPIModelName()}
}
