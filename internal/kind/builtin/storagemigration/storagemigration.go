// Package storagemigration defines the kinds of the API group storagemigration.k8s.io.
package storagemigration

import (
	"context"
	"strconv"

	migrationv1 "k8s.io/api/storagemigration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type migration = migrationv1.StorageVersionMigration

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{
		define.Kind(define.Names{
			Version:  migrationv1.SchemeGroupVersion,
			Resource: "storageversionmigrations",
			Status:   true,
		}, migrations),
	}
}

// migrations are stored. Carrying one out is the work of kube-controller-manager.
func migrations(define.Environment) define.Behavior[migration] {
	return define.Behavior[migration]{
		RequiresResourceVersion: true,
		Validate:                validateMigration,
		PrepareStatus:           func(m, old *migration) { metav1.ResetObjectMetaForStatus(m, old) },
		ValidateStatus:          validateStatus,
		StatusIgnores:           []string{"metadata"},
		Columns: []define.Column[migration]{
			define.NameColumn[migration](),
			define.TextColumn("Resource", func(m *migration) string { return m.Spec.Resource.String() }),
		},
	}
}

func validateMigration(_ context.Context, check *define.Checker, m, old *migration) {
	at, target := check.At("spec", "resource"), m.Spec.Resource
	if at.At("resource").NotEmpty(target.Resource) {
		at.At("resource").Invalid(target.Resource, validation.IsDNS1035Label(target.Resource)...)
	}
	at.At("group").DNSSubdomain(target.Group)
	if old != nil {
		check.At("spec").Immutable(m.Spec, old.Spec)
	}
}

func validateStatus(_ context.Context, check *define.Checker, m, old *migration) {
	at, version := check.At("status", "resourceVersion"), m.Status.ResourceVersion
	if _, err := strconv.ParseUint(version, 10, 64); version != "" && err != nil {
		at.Invalid(version, "must be a resource version, which is a number")
	}
	if old.Status.ResourceVersion != "" {
		at.Immutable(version, old.Status.ResourceVersion)
	}
	validateProgress(check.At("status", "conditions"), m, old)
}

// validateProgress requires a migration to be in one state at a time, and to stay in the one that it ended in.
func validateProgress(check *define.Checker, m, old *migration) {
	check.Conditions(m.Status.Conditions)
	var states []migrationv1.MigrationConditionType
	if isIn(m, migrationv1.MigrationRunning) {
		states = append(states, migrationv1.MigrationRunning)
	}
	ends := []migrationv1.MigrationConditionType{migrationv1.MigrationSucceeded, migrationv1.MigrationFailed}
	for _, end := range ends {
		if isIn(m, end) {
			states = append(states, end)
		} else if isIn(old, end) {
			check.Invalid(end, "must stay true once it is")
		}
	}
	if len(states) > 1 {
		check.Invalid(states, "only one of Running, Succeeded and Failed may be true")
	}
}

func isIn(m *migration, state migrationv1.MigrationConditionType) bool {
	return meta.IsStatusConditionTrue(m.Status.Conditions, string(state))
}
