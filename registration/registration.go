// Package registration tells backups which custom kinds there are, and how to pause their objects.
//
// An [ApplicationRegistration] lists kinds with their rules. A [Controller] keeps one for every CRD of a
// cluster. Users can edit those, or write their own. The fields are named as in Stork's kind.
package registration

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/crd"
)

// The names under which registrations are served.
const (
	Group   = "coracle.dev"
	Version = "v1alpha1"
	Kind    = "ApplicationRegistration"
	Plural  = "applicationregistrations"
)

// ApplicationRegistration makes kinds part of backups. It is cluster-scoped.
type ApplicationRegistration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Resources []Resource `json:"resources,omitempty" crd:"maxItems=1000" description:"The kinds to back up, each with its rules."`
}

// Resource is one version of a kind, and its rules.
type Resource struct {
	// Group is empty for the core group.
	Group   string `json:"group,omitempty" description:"The API group; empty for the core group."`
	Version string `json:"version,omitempty" description:"The version that the paths are for. The rules also stand in for versions that have no entry."`
	Kind    string `json:"kind" crd:"minLength=1" description:"The kind, such as CronTab."`
	// KeepStatus restores the status too.
	KeepStatus bool `json:"keepStatus,omitempty" description:"Restore the status too."`
	// SuspendOptions and CustomSuspendOptions are the fields to set to pause an object.
	SuspendOptions       SuspendOptions   `json:"suspendOptions,omitzero" description:"The field to set to pause an object." rule:"!has(self.path) || self.path == '' || has(self.type) && self.type != ''" message:"a path needs a type: int, bool or string"`
	CustomSuspendOptions []SuspendOptions `json:"customSuspendOptions,omitempty" crd:"maxItems=100" description:"Further fields to set." rule:"self.all(o, !has(o.path) || o.path == '' || has(o.type) && o.type != '')" message:"a path needs a type: int, bool or string"`
	// PodsPath is a field with the names of Pods, which a suspension deletes.
	PodsPath      string        `json:"podsPath,omitempty" description:"A field with the names of Pods, which a suspension deletes."`
	StashStrategy StashStrategy `json:"stashStrategy,omitzero" description:"For objects that no field can pause."`
}

// SuspendOptions is a field that pauses an object. With no path it does nothing.
type SuspendOptions struct {
	// Path is such as "spec.replicas".
	Path string `json:"path,omitempty" description:"Field names joined by dots, such as spec.replicas."`
	// Type is "int", which goes to 0; "bool", which goes to Value or to true; or "string", which goes to Value.
	Type  string `json:"type,omitempty" crd:"enum=int|bool|string|" description:"An int goes to 0, a bool to the value or to true, a string to the value."`
	Value string `json:"value,omitempty" description:"What a bool or a string is set to."`
}

// StashStrategy is for objects that no field can pause.
type StashStrategy struct {
	// StashCR holds a suspended object in a ConfigMap, where its operator does not see it.
	StashCR bool `json:"stashCR,omitempty" description:"Hold a suspended object in a ConfigMap until it is activated."`
}

// Definition returns the CRD of [ApplicationRegistration]. A [Controller] installs it by itself.
func Definition() (*crd.Definition, error) {
	version := crd.VersionOf[ApplicationRegistration](Version)
	version.Columns = []apiextensionsv1.CustomResourceColumnDefinition{
		{Name: "Group", Type: "string", JSONPath: ".resources[0].group"},
		{Name: "Kind", Type: "string", JSONPath: ".resources[0].kind"},
		{Name: "Suspend", Type: "string", JSONPath: ".resources[0].suspendOptions.path"},
	}
	return crd.FromTypes(crd.Kind{
		Group:         Group,
		Name:          Kind,
		Plural:        Plural,
		ShortNames:    []string{"appreg"},
		ClusterScoped: true,
	}, version)
}
