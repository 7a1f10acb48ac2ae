// Package validate puts manifests to servers of their own, and reports the verdict on each.
package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/manifest"
)

// Options describes the cluster to validate for, and what to leave unchecked.
type Options struct {
	// Config has the version of Kubernetes, the feature gates and the admission plugins.
	Config coracle.Config
	// Schemas are CRDs to use and not to judge. A CRD among the documents, or an earlier one here, goes before another
	// of the same name.
	Schemas []manifest.Document
	// IgnoreMissingSchemas leaves unchecked, without a fault, the objects whose kind has no definition.
	IgnoreMissingSchemas bool
	// Skip has kinds not to check, each as Kind, Kind.group or apiVersion/Kind.
	Skip []string
}

// Verdict is what a server says of one document.
type Verdict struct {
	manifest.Document
	Outcome Outcome
	// Faults are what fails the validation. An object that was not checked has one if it should have been.
	Faults   []manifest.Fault
	Warnings []string
	// Excuse tells why an object without faults was not checked.
	Excuse string
}

// Outcome is how a document is counted.
type Outcome int

// The outcomes.
const (
	Valid Outcome = iota
	Invalid
	NotChecked
)

// Documents judges the documents, which must be in the order of manifest.Read. Their policies apply to
// them, and a namespace that they lack is taken to exist. No webhook is called.
func Documents(ctx context.Context, documents []manifest.Document, options Options) ([]Verdict, error) {
	var verdicts []Verdict
	for _, members := range divide(documents, options.Schemas) {
		judged, err := judgeTogether(ctx, members, options)
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, judged...)
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	warnOfRepeats(verdicts)
	return verdicts, nil
}

// judgeTogether puts the members to one server, and returns the verdicts on those that are to be judged.
func judgeTogether(ctx context.Context, members []member, options Options) (_ []Verdict, err error) {
	j, err := startJudge(ctx, options, nodePortRange(members))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.close()) }()
	verdicts := make([]Verdict, len(members))
	for i, m := range members {
		verdicts[i] = j.judge(ctx, m.Document, false)
		if m.role == schemaOnly && len(verdicts[i].Faults) > 0 {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("a schema cannot be used: %s", m.Describe(verdicts[i].Faults[0])))
		}
	}
	has := func(kind string) bool {
		return slices.ContainsFunc(members, func(m member) bool { return m.Is(admissionGroup, kind) })
	}
	// Policies come last, after their params. Once they exist, the documents that passed are
	// validated again. So are those that failed, if a mutating policy might have mended them.
	mutates := has("MutatingAdmissionPolicyBinding")
	hasPolicies := mutates || has("ValidatingAdmissionPolicyBinding")
	var own []Verdict
	for i, verdict := range verdicts {
		mendable := mutates && verdict.Stage() == manifest.Contents
		switch {
		case members[i].role != judged:
			continue
		case options.skips(verdict.Document):
			verdict = Verdict{Document: verdict.Document, Outcome: NotChecked, Excuse: "its kind is skipped"}
		case hasPolicies && (len(verdict.Faults) == 0 || mendable) && verdict.Stage() != manifest.Guards:
			verdict = j.judge(ctx, verdict.Document, true)
		}
		own = append(own, verdict)
	}
	return own, ctx.Err()
}

func (o Options) skips(document manifest.Document) bool {
	kind := document.Object.GetKind()
	group := document.Object.GroupVersionKind().Group
	return slices.ContainsFunc(o.Skip, func(skipped string) bool {
		skipped = strings.TrimSpace(skipped)
		return strings.EqualFold(skipped, kind) || strings.EqualFold(skipped, kind+"."+group) ||
			strings.EqualFold(skipped, document.Object.GetAPIVersion()+"/"+kind)
	})
}

// warnOfRepeats notes the objects that one folder defines twice, as applying that folder would keep only one.
func warnOfRepeats(verdicts []Verdict) {
	type key struct {
		manifest.Identity
		folder string
	}
	first := map[key]manifest.Source{}
	for i, verdict := range verdicts {
		at := key{verdict.Identity(), filepath.Dir(verdict.File)}
		if verdict.Kustomization != "" || at.Name == "" {
			continue
		}
		if earlier, repeated := first[at]; repeated {
			verdicts[i].Warnings = append(verdicts[i].Warnings, fmt.Sprintf("the same object is defined at %s", earlier))
		} else {
			first[at] = verdict.Source
		}
	}
}
