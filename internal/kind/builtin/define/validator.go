package define

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/operation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/declared"
)

// validator checks metadata, then whatever the kind adds, and then the rules that its type declares.
// The function may be nil.
func (c *compiler[T, P]) validator(
	validate func(context.Context, *Checker, *T, *T),
) func(context.Context, kind.Write) (field.ErrorList, error) {
	name := c.ValidateName
	if name == nil {
		name = metavalidation.NameIsDNSSubdomain
	}
	ownRules := func(ctx context.Context, write kind.Write) *report {
		obj, old := As[T](write.Object), As[T](write.Old)
		check := NewChecker(c.env.API)
		check.report.outdated, check.report.fastPaths = write.Outdated, !c.env.DisableFastPaths
		if old == nil && !c.ValidatesMetadata {
			check.Add(metavalidation.ValidateObjectMetaAccessor(write.Metadata(), c.Namespaced, name, field.NewPath("metadata"))...)
		}
		if !c.ValidatesMetadata && !c.PlainFinalizers {
			check.Finalizers(P(obj).GetFinalizers())
		}
		if validate != nil {
			validate(ctx, check, obj, old)
		}
		return check.report
	}
	return func(ctx context.Context, write kind.Write) (field.ErrorList, error) {
		obj, old := As[T](write.Object), As[T](write.Old)
		op := operation.Operation{Type: operation.Create, Options: c.env.API.Gates()}
		if old != nil {
			op.Type = operation.Update
		}
		found := ownRules(ctx, write)
		own, generated := found.errs, c.declaredRules(ctx, op, obj, old)
		// Each list is ratcheted by itself, or a tolerated error would hide a new one at the same field.
		if old != nil && len(own) > 0 {
			unchanged := kind.Write{Object: write.Old, Old: write.Old, Outdated: write.Outdated}
			stored := ownRules(warning.WithWarningRecorder(ctx, noWarnings{}), unchanged)
			own = ratchet(own, stored.errs, found.strict)
		}
		if old != nil && len(generated) > 0 {
			op.Type = operation.Create // as the declared rules pass over what an update leaves as it is
			generated = ratchet(generated, c.declaredRules(ctx, op, old, nil), nil)
		}
		return withDeclared(own, generated), nil
	}
}

// statusValidator is validator for a write whose spec is a copy of the old one. It lets the two objects share that spec.
// The declared rules begin by comparing the specs, and reflection passes over what is shared.
func (c *compiler[T, P]) statusValidator() func(context.Context, kind.Write) (field.ErrorList, error) {
	validate := c.validator(c.ValidateStatus)
	return func(ctx context.Context, write kind.Write) (field.ErrorList, error) {
		old := *As[T](write.Old)
		topLevelField(&old, "Spec").Set(topLevelField(As[T](write.Object), "Spec"))
		write.Old = P(&old)
		return validate(ctx, write)
	}
}

func (c *compiler[T, P]) declaredRules(ctx context.Context, op operation.Operation, obj, old *T) field.ErrorList {
	if !c.env.API.Since(c.DeclaredSince) {
		return nil
	}
	return declared.Validate(ctx, op, obj, old)
}

func warningsOf[T any](warnings func(obj, old *T) []string) func(kind.Write) []string {
	if warnings == nil {
		return nil
	}
	return func(write kind.Write) []string { return warnings(As[T](write.Object), As[T](write.Old)) }
}

// Finalizers applies FinalizerDomain to metadata.finalizers. The Checker is at the object's root.
func (c *Checker) Finalizers(names []string) {
	for i, name := range names {
		c.At("metadata", "finalizers").Index(i).FinalizerDomain(name)
	}
}

// FinalizerDomain requires a domain of all finalizers but those of Kubernetes itself.
func (c *Checker) FinalizerDomain(name string) {
	isStandard := name == string(corev1.FinalizerKubernetes) ||
		name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	if !isStandard && !strings.Contains(name, "/") {
		c.Invalid(name, "name is neither a standard finalizer name nor is it fully qualified")
	}
}

type noWarnings struct{}

func (noWarnings) AddWarning(_, _ string) {}

// withDeclared adds the errors of the declared rules, unless the kind's own have
// found fault with the same field, or with one above or below it, or have said the same at another path.
// Metadata has its own rules.
func withDeclared(own, generated field.ErrorList) field.ErrorList {
	if len(generated) == 0 {
		return own
	}
	blamed, above := map[string]bool{"metadata": true}, map[string]bool{}
	said := map[[2]string]bool{}
	for _, err := range own {
		blamed[err.Field] = true
		if value, isText := err.BadValue.(string); isText && value != "" {
			said[[2]string{value, err.Detail}] = true
		}
		for _, ancestor := range lineage(err.Field) {
			above[ancestor] = true
		}
	}
	for _, err := range generated {
		// The members of a union are not at fault when its type is unknown.
		parent := err.Field[:strings.LastIndexByte(err.Field, '.')+1]
		if err.Type == field.ErrorTypeForbidden && blamed[parent+"type"] {
			continue
		}
		if value, isText := err.BadValue.(string); isText && said[[2]string{value, err.Detail}] {
			continue
		}
		if !above[err.Field] && !slices.ContainsFunc(lineage(err.Field), func(path string) bool { return blamed[path] }) {
			own = append(own, err)
		}
	}
	return own
}

// lineage returns a field's path, and those of all the fields above it.
func lineage(path string) []string {
	paths := []string{path}
	for i, r := range path {
		if r == '.' || r == '[' {
			paths = append(paths, path[:i])
		}
	}
	return paths
}
