package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/registration"
)

// choice is the part of a snapshot that a restore's selection asks for.
type choice struct {
	*restorer
	*selector
	kinds map[schema.GroupKind]*kind
	// steps has the chosen items, and the implied ones.
	steps map[*item]*step
}

// choose returns a step for each selected object, and for what those cannot do without: their namespaces, CRDs and
// registrations, and the cluster-scoped objects that they refer to.
func (r *restorer) choose(ctx context.Context) ([]*step, error) {
	c := &choice{restorer: r, steps: map[*item]*step{}}
	only := r.Only
	if len(only.Namespaces)+len(only.Labels)+len(only.Kinds)+len(only.ExcludeKinds) == 0 {
		steps := make([]*step, len(r.snapshot.items))
		for i, it := range r.snapshot.items {
			steps[i] = &step{item: it}
		}
		return steps, nil
	}
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	if err := c.addChosen(); err != nil {
		return nil, err
	}
	if err := c.addContainers(); err != nil {
		return nil, err
	}
	var steps []*step
	for _, it := range r.snapshot.items {
		if s := c.steps[it]; s != nil {
			steps = append(steps, s)
		} else if it.is(claimKind) && it.unwanted == "" {
			r.unchosenClaims = append(r.unchosenClaims, it.Ref)
		}
	}
	return steps, nil
}

// resolve matches the names of kinds against the snapshot's CRDs, the target's discovery, and the objects themselves.
func (c *choice) resolve(ctx context.Context) (err error) {
	c.kinds = map[schema.GroupKind]*kind{}
	learn := func(resource metav1.APIResource) {
		of := schema.GroupKind{Group: resource.Group, Kind: resource.Kind}
		if c.kinds[of] == nil {
			c.kinds[of] = &kind{APIResource: resource}
		}
	}
	for of, definition := range c.definitions {
		names := definition.Spec.Names
		learn(metav1.APIResource{
			Group: of.Group, Kind: of.Kind, Name: names.Plural, SingularName: names.Singular, ShortNames: names.ShortNames,
		})
	}
	if len(c.Only.Kinds)+len(c.Only.ExcludeKinds) > 0 {
		if err := c.discover(ctx, learn); err != nil {
			return err
		}
	}
	for _, it := range c.snapshot.items {
		learn(metav1.APIResource{Group: it.Group, Kind: it.Kind})
	}
	if c.selector, err = c.Only.resolve(slices.Collect(maps.Values(c.kinds))); err != nil {
		return err
	}
	c.system = true
	for _, name := range c.Only.Namespaces {
		if !slices.ContainsFunc(c.snapshot.items, func(it *item) bool { return namespaceOf(it.Ref) == name }) {
			return fmt.Errorf("the backup has no namespace %q; name it as it was when the backup was taken", name)
		}
	}
	return nil
}

func (c *choice) discover(ctx context.Context, learn func(metav1.APIResource)) error {
	groups, err := c.Groups(ctx)
	if err != nil {
		return err
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			resources, err := c.Resources(ctx, schema.GroupVersion{Group: group.Name, Version: version.Version})
			// An aggregated API that is down must not stand in the way.
			if err != nil && !apierrors.IsServiceUnavailable(err) {
				return err
			}
			for _, resource := range resources {
				learn(resource.APIResource)
			}
		}
	}
	return nil
}

// namespaceOf returns the namespace that an object is, or is in.
func namespaceOf(ref Ref) string {
	if ref.is(namespaceKind) {
		return ref.Name
	}
	return ref.Namespace
}

func (c *choice) addChosen() error {
	referents := newReferents(c.Only)
	var candidates []*item
	for _, it := range c.snapshot.items {
		namespace := namespaceOf(it.Ref)
		if namespace == "" && c.mayImply(it) {
			candidates = append(candidates, it)
		}
		if !c.takesKind(c.kinds[it.groupKind()]) {
			continue
		}
		// A cluster-scoped kind that is asked for by name is not narrowed by namespaces.
		if !c.takesNamespace(namespace) || namespace == "" && !c.everywhere() && len(c.named) == 0 {
			continue
		}
		object, err := c.snapshot.load(it.forms[0])
		if err != nil {
			return err
		}
		if c.labels.Matches(labels.Set(object.GetLabels())) {
			c.steps[it] = &step{item: it}
			referents.add(object)
		}
	}
	if len(c.steps) == 0 {
		return errors.New("no object of the backup matches the selection")
	}
	referred, err := referents.follow(c.snapshot, candidates)
	for it := range referred {
		c.imply(it)
	}
	return err
}

// mayImply tells whether a cluster-scoped object comes with chosen ones that it belongs with. A choice of kinds brings
// the classes, roles and volumes that its objects name, but neither custom owners nor rights for accounts.
func (c *choice) mayImply(it *item) bool {
	k := c.kinds[it.groupKind()]
	return c.takesKind(k) || !c.excluded[k] && c.definitions[it.groupKind()] == nil && !it.is(clusterRoleBindingKind)
}

func (c *choice) imply(it *item) {
	if it != nil && c.steps[it] == nil && !c.excluded[c.kinds[it.groupKind()]] {
		c.steps[it] = &step{item: it, implied: true}
	}
}

// addContainers adds the namespaces of the steps, and the registrations and CRDs of their kinds.
func (c *choice) addContainers() error {
	used := map[schema.GroupKind]bool{}
	for _, it := range slices.Collect(maps.Keys(c.steps)) {
		used[it.groupKind()] = true
		c.imply(c.snapshot.byRef[Ref{Kind: namespaceKind, Name: it.Namespace}])
	}
	for _, it := range c.snapshot.items {
		if !it.is(registrationKind) {
			continue
		}
		object, err := c.snapshot.load(it.forms[0])
		if err != nil {
			return err
		}
		one, _ := registrationOf(object) // one that cannot be read names no kind
		if slices.ContainsFunc(one.Resources, func(entry registration.Resource) bool {
			return used[schema.GroupKind{Group: entry.Group, Kind: entry.Kind}]
		}) {
			c.imply(it)
		}
		used[it.groupKind()] = used[it.groupKind()] || c.steps[it] != nil
	}
	for of, definition := range c.definitions {
		if used[of] {
			c.imply(c.snapshot.byRef[definitionRef(definition.Name)])
		}
	}
	return nil
}
