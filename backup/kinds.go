package backup

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/remote"
	"github.com/coracle/coracle/registration"
)

// kind is one that a server serves. Its APIResource has the version to read it in.
type kind struct {
	metav1.APIResource
	// others are the further versions in which its objects can look different.
	others []string
	// definition is the outline of its CRD, or nil if it is built in.
	definition *crd.Definition
	rules      registration.Resource
	registered bool
}

func (k *kind) ref() Ref       { return Ref{Group: k.Group, Kind: k.Kind} }
func (k *kind) String() string { return k.ref().groupKind().String() }

func (k *kind) address() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: k.Version, Resource: k.Name}
}

// lister yields the objects at an address, in one namespace or in all.
type lister func(
	ctx context.Context, address schema.GroupVersionResource, namespace string, options metav1.ListOptions,
) iter.Seq2[*unstructured.Unstructured, error]

// listLatest reads each collection as it is when its turn comes.
func listLatest(server *remote.Server) lister {
	return func(
		ctx context.Context, address schema.GroupVersionResource, namespace string, options metav1.ListOptions,
	) iter.Seq2[*unstructured.Unstructured, error] {
		return follow.Each(ctx, server.Dynamic.Resource(address).Namespace(namespace), options)
	}
}

// inventory is what a server serves.
type inventory struct {
	kinds         []*kind
	registrations []registration.ApplicationRegistration
	definitions   schema.GroupVersionResource
	customGroups  map[string]bool
	// notes tell of what cannot be read.
	notes []string
	// hidden describes the APIs that may have objects, and that are not among the kinds.
	hidden []string
	// aggregatedGroups are those of the kinds that other servers provide.
	aggregatedGroups []string
}

// definitionsPage is small, as one CRD can have a megabyte.
const definitionsPage = 20

func takeInventory(
	ctx context.Context, server *remote.Server, list lister, withAggregated bool,
) (v *inventory, err error) {
	v = &inventory{customGroups: map[string]bool{}}
	if v.definitions, err = server.Definitions(ctx); err != nil {
		return nil, err
	}
	for object, err := range list(ctx, v.definitions, "", metav1.ListOptions{Limit: definitionsPage}) {
		var definition *crd.Definition
		if err == nil {
			definition, err = outlineOf(object)
		}
		if err != nil {
			return nil, fmt.Errorf("read the CRDs: %w", err)
		}
		v.addCustom(definition)
		v.customGroups[definition.Spec.Group] = true
	}
	if err := v.addBuiltin(ctx, server, withAggregated); err != nil {
		return nil, err
	}
	if v.find(registrationKind) != nil {
		v.registrations, err = collectRegistrations(list(ctx, registrationsAddress(), "", metav1.ListOptions{}))
		if err != nil {
			return nil, err
		}
	}
	for _, k := range v.kinds {
		k.rules, k.registered = v.rulesFor(k, k.Version)
	}
	return v, nil
}

func (v *inventory) rulesFor(k *kind, version string) (rules registration.Resource, registered bool) {
	return registration.Lookup(v.registrations, k.ref().groupKind().WithVersion(version), k.definition)
}

func registrationsAddress() schema.GroupVersionResource {
	return schema.GroupVersionResource{
		Group:    registration.Group,
		Version:  registration.Version,
		Resource: registration.Plural,
	}
}

func collectRegistrations(
	objects iter.Seq2[*unstructured.Unstructured, error],
) ([]registration.ApplicationRegistration, error) {
	var all []registration.ApplicationRegistration
	for object, err := range objects {
		var one registration.ApplicationRegistration
		if err == nil {
			one, err = registrationOf(object)
		}
		if err != nil {
			return nil, fmt.Errorf("read the registrations: %w", err)
		}
		all = append(all, one)
	}
	return all, nil
}

func registrationOf(object *unstructured.Unstructured) (r registration.ApplicationRegistration, err error) {
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &r)
	return r, err
}

func outlineOf(object *unstructured.Unstructured) (*crd.Definition, error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return remote.Outline(data)
}

// find returns the kind with a name such as "Deployment.apps", or nil.
func (v *inventory) find(name string) *kind {
	if i := slices.IndexFunc(v.kinds, func(k *kind) bool { return k.String() == name }); i >= 0 {
		return v.kinds[i]
	}
	return nil
}

// servedVersions returns the stored version first, as it needs no conversion, and then the best.
func servedVersions(definition *crd.Definition) []string {
	var stored, others []string
	for _, v := range definition.Spec.Versions {
		if v.Served && v.Storage {
			stored = append(stored, v.Name)
		} else if v.Served {
			others = append(others, v.Name)
		}
	}
	slices.SortFunc(others, betterVersion)
	return append(stored, others...)
}

func betterVersion(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) }

func convertsByWebhook(definition *crd.Definition) bool {
	return definition.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

func (v *inventory) addCustom(definition *crd.Definition) {
	versions, names := servedVersions(definition), definition.Status.AcceptedNames
	if len(versions) == 0 || !apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) {
		v.notes = append(v.notes, "left out "+definition.Name+", which is not served")
		// A CRD that was never established has no objects.
		if apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) {
			v.hidden = append(v.hidden, definition.Name+", which is not served")
		}
		return
	}
	k := &kind{definition: definition, APIResource: metav1.APIResource{
		Group:        definition.Spec.Group,
		Version:      versions[0],
		Kind:         names.Kind,
		Name:         names.Plural,
		SingularName: names.Singular,
		ShortNames:   names.ShortNames,
		Namespaced:   definition.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}}
	if convertsByWebhook(definition) {
		k.others = versions[1:]
	}
	v.kinds = append(v.kinds, k)
}

// isKubernetesGroup tells whether a group can be built in.
func isKubernetesGroup(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}

func (v *inventory) addBuiltin(ctx context.Context, server *remote.Server, withAggregated bool) error {
	groups, err := server.Groups(ctx)
	if err != nil {
		return err
	}
	aggregated, err := aggregatedVersions(ctx, server)
	if err != nil {
		return err
	}
	var builtin []*kind
	var unread []string
	if !withAggregated {
		unread = slices.Clone(aggregated)
	}
	for _, group := range groups {
		for _, listed := range group.Versions {
			of := schema.GroupVersion{Group: group.Name, Version: listed.Version}
			name := of.Version + "." + of.Group
			isAggregated := slices.Contains(aggregated, name) || !isKubernetesGroup(of.Group) && !v.customGroups[of.Group]
			if isAggregated && !withAggregated {
				unread = append(unread, name)
				continue
			} else if !isAggregated && !isKubernetesGroup(of.Group) {
				continue
			}
			resources, err := server.Resources(ctx, of)
			// An aggregated API that is down must not stand in the way. Without the APIServices, only this tells it.
			if apierrors.IsServiceUnavailable(err) && strings.Contains(of.Group, ".") {
				unread = append(unread, name)
			} else if err != nil {
				return err
			}
			for _, resource := range resources {
				k := &kind{APIResource: resource.APIResource}
				// Discovery lists a group's preferred version first.
				if i := slices.IndexFunc(builtin, func(other *kind) bool { return other.ref() == k.ref() }); i >= 0 {
					builtin[i].others = append(builtin[i].others, k.Version)
				} else if v.find(k.String()) == nil && slices.Contains(k.Verbs, "list") &&
					slices.Contains(k.Verbs, "create") {
					builtin = append(builtin, k)
					if isAggregated && !slices.Contains(v.aggregatedGroups, of.Group) {
						v.aggregatedGroups = append(v.aggregatedGroups, of.Group)
					}
				}
			}
		}
	}
	if len(unread) > 0 {
		apis := "the aggregated APIs: " + strings.Join(slices.Compact(slices.Sorted(slices.Values(unread))), ", ")
		v.notes, v.hidden = append(v.notes, "left out "+apis), append(v.hidden, apis)
	}
	// On old servers the group "extensions" shows the objects of other groups once more.
	current := slices.DeleteFunc(slices.Clone(builtin), func(k *kind) bool {
		return k.Group == "extensions" && slices.ContainsFunc(builtin, func(other *kind) bool {
			return other != k && other.Kind == k.Kind
		})
	})
	v.kinds = append(current, v.kinds...)
	slices.SortStableFunc(v.kinds[:len(current)], func(a, b *kind) int { return cmp.Compare(a.String(), b.String()) })
	return nil
}

// aggregatedVersions returns the names, as version.group, of the APIs that other servers provide.
func aggregatedVersions(ctx context.Context, server *remote.Server) (aggregated []string, err error) {
	address := schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
	for service, err := range follow.Each(ctx, server.Dynamic.Resource(address), metav1.ListOptions{}) {
		// Without the list, the names of the groups have to tell.
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			break
		} else if err != nil {
			return nil, err
		}
		if text(service, "spec", "service", "name") != "" {
			aggregated = append(aggregated, service.GetName())
		}
	}
	return aggregated, nil
}
