package crd

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/schemacheck"
)

// versionPair is a pair of versions between which stored data moves: one of the live definition, and one of the next.
type versionPair struct{ from, to *definedVersion }

// compare is the upgrade check. With an error it returns as much of the report as it has.
func (f *Factory) compare(ctx context.Context, live, next *Definition) (Report, error) {
	report := Report{Changes: definitionChanges(live, next)}
	pairs := changedVersionPairs(live, next)
	for _, pair := range pairs {
		report.Changes = append(report.Changes,
			schemaChanges(pair.to.Name, schemaOf(live, pair.from), schemaOf(next, pair.to))...)
	}
	report.Changes = distinct(report.Changes)
	for _, pair := range pairs {
		impacts, err := f.impacts(ctx, live, next, pair)
		// A caller who may not list the objects can still make an update that only loosens the schema.
		if err != nil && (len(report.Changes) > 0 || !apierrors.IsForbidden(err)) {
			return report, err
		}
		report.Impacts = mergeImpacts(report.Impacts, impacts)
	}
	return report, nil
}

func definitionChanges(live, next *Definition) []Change {
	var changes []Change
	// A misspelt scope is for the server to refuse.
	scope := next.Spec.Scope
	if scope != live.Spec.Scope && (scope == apiextensionsv1.ClusterScoped || scope == apiextensionsv1.NamespaceScoped) {
		changes = append(changes, Change{
			Type:   ScopeChanged,
			Detail: fmt.Sprintf("from %s to %s", live.Spec.Scope, next.Spec.Scope),
		})
	}
	for _, before := range live.Spec.Versions {
		switch after := versionNamed(next, before.Name); {
		case after == nil && slices.Contains(live.Status.StoredVersions, before.Name):
			changes = append(changes, Change{Type: StoredVersionDropped, Version: before.Name})
		case before.Served && (after == nil || !after.Served):
			changes = append(changes, Change{Type: VersionUnserved, Version: before.Name})
		}
	}
	stored := storageVersion(next)
	if usesWebhook(live) && !usesWebhook(next) && stored != nil &&
		!slices.Equal(live.Status.StoredVersions, []string{stored.Name}) {
		changes = append(changes, Change{
			Type:   ConversionDropped,
			Detail: fmt.Sprintf("objects may be stored in %v", live.Status.StoredVersions),
		})
	}
	return changes
}

// changedVersionPairs returns the pairs of versions whose schemas differ.
func changedVersionPairs(live, next *Definition) []versionPair {
	var pairs []versionPair
	for i := range next.Spec.Versions {
		to := &next.Spec.Versions[i]
		if from := versionNamed(live, to.Name); from != nil &&
			(from.Storage || from.Served && (to.Served || to.Storage)) {
			pairs = append(pairs, versionPair{from, to})
		}
		// Without a webhook, the next write of an object stores its fields as they are under the new version's schema.
		if from := storageVersion(live); to.Storage && from != nil && from.Name != to.Name && !usesWebhook(next) {
			pairs = append(pairs, versionPair{from, to})
		}
	}
	return slices.DeleteFunc(pairs, func(pair versionPair) bool {
		return sameJSON(schemaOf(live, pair.from), schemaOf(next, pair.to))
	})
}

func (f *Factory) impacts(ctx context.Context, live, next *Definition, pair versionPair) ([]Impact, error) {
	// A definition that was never served has no objects.
	if !isEstablished(live) {
		return nil, nil
	}
	after, err := schemacheck.Compile(schemaOf(next, pair.to))
	if err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", pair.to.Name, err)
	}
	before, err := schemacheck.Compile(schemaOf(live, pair.from))
	if err != nil {
		// Only a schema from before v1 can fail here, and the server prunes nothing by such a one.
		before = nil
	}
	version := pair.from
	if !version.Served && !usesWebhook(live) {
		version = servedVersion(live)
	}
	objects, err := f.objects(live, version)
	if err != nil {
		return nil, err
	}
	var impacts []Impact
	for object, err := range follow.Each(ctx, objects, metav1.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		if lost, invalid := harm(ctx, object, before, after); len(lost)+len(invalid) > 0 {
			impacts = append(impacts, Impact{
				Namespace: object.GetNamespace(),
				Name:      object.GetName(),
				Version:   pair.to.Name,
				Lost:      lost,
				Invalid:   invalid,
			})
		}
	}
	return impacts, nil
}

// mergeImpacts keeps one impact for each object and version.
func mergeImpacts(all, more []Impact) []Impact {
	type key struct{ namespace, name, version string }
	positions := make(map[key]int, len(all))
	for i, impact := range all {
		positions[key{impact.Namespace, impact.Name, impact.Version}] = i
	}
	for _, impact := range more {
		if i, known := positions[key{impact.Namespace, impact.Name, impact.Version}]; known {
			all[i].Lost = distinct(append(all[i].Lost, impact.Lost...))
			all[i].Invalid = distinct(append(all[i].Invalid, impact.Invalid...))
		} else {
			all = append(all, impact)
		}
	}
	return all
}

func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
