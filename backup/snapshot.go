package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "sigs.k8s.io/json"
)

// Report describes a snapshot. An archive keeps it.
type Report struct {
	Taken time.Time `json:"taken"`
	// ResourceVersion is the one at which every object was read. It is empty if the server could not give
	// one; Inconsistent then says why.
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Inconsistent    string `json:"inconsistent,omitempty"`
	// Objects is their number, and Kinds the number of each Kind.group.
	Objects int            `json:"objects"`
	Kinds   map[string]int `json:"kinds"`
	// Unregistered are the custom kinds that were left out though they have objects, as Kind.group.
	Unregistered []string `json:"unregistered,omitempty"`
	// LeftOut names the other kinds that have objects which were left out, though the selection did not exclude them.
	LeftOut []Omission `json:"leftOut,omitempty"`
	// Refused names the objects that their own CRD would now refuse, and why. A restore fails on them.
	Refused []string `json:"refused,omitempty"`
	// All is true if the snapshot was taken with [TakeOptions.All].
	All bool `json:"all,omitempty"`
	// AggregatedGroups are the API groups that were read from aggregated servers, which [Verify] cannot stand for.
	AggregatedGroups []string `json:"aggregatedGroups,omitempty"`
	// FieldManagers is true if the objects have their managedFields. In older archives only Services do.
	FieldManagers bool `json:"fieldManagers,omitempty"`
	// KubernetesVersion is the release of the server, such as "1.34". Older archives lack it.
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// Notes tell what else was left out.
	Notes []string `json:"notes,omitempty"`
}

// Snapshot is a copy of an application's objects. A large one keeps them in an encrypted temporary file, so close it.
type Snapshot struct {
	report Report
	spool  spool
	items  []*item
	byRef  map[Ref]*item
}

// item is what a snapshot keeps in memory of each object.
type item struct {
	Ref
	uid    types.UID
	owners []types.UID
	// unwanted is why the object must not be created again, if there is a reason.
	unwanted string
	// derived and clusterOwn tell that a built-in controller made the object, or that every cluster has it.
	derived, clusterOwn bool
	// forms are the object in each version that was read. The first is the one to prefer.
	forms []form
}

type form struct {
	version string
	span
}

// form is nil if there is no such item, or if it was not read in that version.
func (it *item) form(version string) *form {
	for i := 0; it != nil && i < len(it.forms); i++ {
		if it.forms[i].version == version {
			return &it.forms[i]
		}
	}
	return nil
}

func newSnapshot() *Snapshot { return &Snapshot{byRef: map[Ref]*item{}} }

// Report describes the snapshot.
func (s *Snapshot) Report() Report { return s.report }

// Close frees the objects.
func (s *Snapshot) Close() error { return s.spool.close() }

// Objects yields each object as it was on its server. See [Report.FieldManagers] for its managedFields.
func (s *Snapshot) Objects() iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for _, it := range s.items {
			if object, err := s.load(it.forms[0]); !yield(object, err) || err != nil {
				return
			}
		}
	}
}

func (s *Snapshot) load(f form) (*unstructured.Unstructured, error) {
	data, err := s.spool.get(f.span)
	if err != nil {
		return nil, err
	}
	return decode(data)
}

// decode reads a manifest, and makes sure that it names an object.
func decode(data []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &object.Object); err != nil {
		return nil, err
	}
	ref, version := refOf(object), object.GroupVersionKind().Version
	if version == "" || ref.Kind == "" || ref.Name == "" {
		return nil, errors.New("it lacks an apiVersion, a kind or a name")
	}
	for _, part := range []string{ref.Group, version, ref.Kind, ref.Namespace, ref.Name} {
		if faults := content.IsPathSegmentName(part); len(faults) > 0 {
			return nil, fmt.Errorf("%q %s", part, strings.Join(faults, ", "))
		}
	}
	return object, nil
}

// add takes an object, or a further version of one.
func (s *Snapshot) add(object *unstructured.Unstructured) error {
	data, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	shared := func(text string) string { return unique.Make(text).Value() }
	ref, version := refOf(object), shared(object.GroupVersionKind().Version)
	it := s.byRef[ref]
	if it == nil {
		it = &item{Ref: Ref{shared(ref.Group), shared(ref.Kind), shared(ref.Namespace), ref.Name}, uid: object.GetUID()}
		it.unwanted, it.derived, it.clusterOwn = reasonToSkip(object), isDerived(ref, object), isClusterOwn(object)
		for _, owner := range object.GetOwnerReferences() {
			it.owners = append(it.owners, owner.UID)
		}
		s.items, s.byRef[it.Ref] = append(s.items, it), it
	}
	if it.form(version) != nil {
		return fmt.Errorf("%q comes twice", ref)
	}
	place, err := s.spool.add(data)
	it.forms = append(it.forms, form{version, place})
	return err
}

// The kinds that other objects depend on.
const (
	definitionKind   = "CustomResourceDefinition.apiextensions.k8s.io"
	namespaceKind    = "Namespace"
	registrationKind = "ApplicationRegistration.coracle.dev"

	claimKind              = "PersistentVolumeClaim"
	volumeKind             = "PersistentVolume"
	apiServiceKind         = "APIService.apiregistration.k8s.io"
	clusterRoleKind        = "ClusterRole." + rbacGroup
	clusterRoleBindingKind = "ClusterRoleBinding." + rbacGroup
)

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
)

func definitionRef(name string) Ref {
	return Ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: name}
}
