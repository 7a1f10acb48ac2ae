package state

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Change is the way in which an object differs.
type Change string

// The changes.
const (
	Missing   Change = "missing"
	LeftOver  Change = "left over"
	Doubled   Change = "doubled"
	Different Change = "different"
	Destroyed Change = "destroyed"
	Stuck     Change = "stuck"
)

// Difference is one between a disturbed run and all undisturbed ones.
type Difference struct {
	Change   Change
	Resource string
	// Object is the namespace and the name. Pattern is the same in every run.
	Object, Pattern string
	// Field is the path of what is different. Want or Got is empty for a field that is not there.
	Field     []string
	Want, Got string
}

// templateHash is the label that tells the ReplicaSets of a Deployment apart.
const templateHash = "pod-template-hash"

// Run has the settled state after each step of a run.
type Run []Snapshot

// Judge knows the undisturbed runs. It does not change, so goroutines can share it.
type Judge struct {
	names  Names
	masker *masker
	runs   []Run
}

// NewJudge returns the judge for some undisturbed runs, on servers whose cluster IPs are in a range.
func NewJudge(runs []Run, names Names, services netip.Prefix) *Judge {
	// A template's hash also depends on the collisions that the Deployment controller has counted.
	names = maps.Clone(names)
	for _, run := range runs {
		for _, snapshot := range run {
			for _, obj := range snapshot["replicasets.apps"] {
				delete(names, obj.Labels[templateHash])
			}
		}
	}
	return &Judge{names: names, masker: newMasker(services), runs: runs}
}

// Scope says what a comparison looks at.
type Scope struct {
	// Step is the number of the settled state.
	Step int
	// Before is the run's last settled state, if it has one, and Since the number of that.
	Before Snapshot
	Since  int
	// Written has the resources that the operator writes. Of the others, derived objects are not compared.
	Written map[string]bool
}

// Compare returns how a snapshot differs from every undisturbed run, in the resources that it has.
func (j *Judge) Compare(got Snapshot, scope Scope) (found []Difference) {
	resources := slices.Sorted(maps.Keys(got))
	ours := j.view(got, resources, scope)
	var theirs []view
	for _, run := range j.runs {
		theirs = append(theirs, j.view(run[scope.Step], resources, scope))
	}
	keys := maps.Clone(ours.groups)
	for _, other := range theirs {
		maps.Copy(keys, other.groups)
	}
	for _, k := range slices.SortedFunc(maps.Keys(keys), compareKeys) {
		found = append(found, compareGroup(k, ours, theirs)...)
	}
	return append(found, j.losses(got, scope, found)...)
}

// key names the objects that stand for each other across runs.
type key struct{ resource, pattern string }

func compareKeys(a, b key) int {
	return cmp.Or(strings.Compare(a.resource, b.resource), strings.Compare(a.pattern, b.pattern))
}

func (j *Judge) keyOf(obj Object) key { return key{obj.Resource, j.names.Pattern(obj.Path())} }

// view is a snapshot that is ready to be compared.
type view struct {
	groups     map[key][]Object
	normalizer *normalizer
}

func (j *Judge) view(snapshot Snapshot, resources []string, scope Scope) view {
	v := view{groups: map[key][]Object{}, normalizer: newNormalizer(j.masker, j.names, snapshot, resources)}
	for _, resource := range resources {
		for _, obj := range snapshot[resource] {
			if isCompared(obj, scope) {
				v.groups[j.keyOf(obj)] = append(v.groups[j.keyOf(obj)], obj)
			}
		}
	}
	return v
}

func isCompared(obj Object, scope Scope) bool {
	// Each server has an authority of its own, which the simulation publishes in every namespace.
	isAuthority := obj.Derived && obj.Resource == "configmaps"
	return !isAuthority && (!obj.Derived || scope.Written[obj.Resource])
}

func (v view) tree(k key) *tree {
	var trees []*tree
	for _, obj := range v.groups[k] {
		trees = append(trees, v.normalizer.object(obj))
	}
	return merge(trees)
}

func isTerminating(obj Object) bool { return obj.DeletionTimestamp != nil }

func compareGroup(k key, ours view, theirs []view) []Difference {
	got := ours.groups[k]
	least, most, terminates := len(theirs[0].groups[k]), 0, false
	var want []*tree
	for _, other := range theirs {
		group := other.groups[k]
		least, most = min(least, len(group)), max(most, len(group))
		terminates = terminates || slices.ContainsFunc(group, isTerminating)
		if len(group) == len(got) && len(got) > 0 {
			want = append(want, other.tree(k))
		}
	}
	d := Difference{Resource: k.resource, Object: k.pattern, Pattern: k.pattern}
	if len(got) == 1 {
		d.Object = got[0].Path()
	}
	if i := slices.IndexFunc(got, isTerminating); i >= 0 && !terminates {
		d.Change, d.Object, d.Got = Stuck, got[i].Path(), strings.Join(got[i].Finalizers, ", ")
		return []Difference{d}
	}
	switch {
	case len(got) < least:
		d.Change, d.Object, d.Want, d.Got = Missing, k.pattern, fmt.Sprint(least), fmt.Sprint(len(got))
	case len(got) > most && most == 0:
		d.Change, d.Want, d.Got = LeftOver, "0", fmt.Sprint(len(got))
	case len(got) > most:
		d.Change, d.Want, d.Got = Doubled, fmt.Sprint(most), fmt.Sprint(len(got))
	case len(want) == 0:
		return nil
	default:
		d.Change = Different
		return compareFields(d, want, ours.tree(k))
	}
	return []Difference{d}
}

// compareFields returns the differences at the field of a difference, and below it.
func compareFields(at Difference, want []*tree, got *tree) (found []Difference) {
	present := slices.DeleteFunc(slices.Clone(want), func(t *tree) bool { return t == nil })
	names := map[string]*tree{}
	for _, t := range append(slices.Clone(present), got) {
		if t != nil {
			maps.Copy(names, t.fields)
		}
	}
	at.Got = got.String()
	if len(present) > 0 {
		at.Want = present[0].String()
	}
	isItem := len(at.Field) > 0 && strings.HasPrefix(at.Field[len(at.Field)-1], "[")
	switch {
	case got == nil && len(present) < len(want):
		return nil
	case len(present) == 0 && (got.value == anyTime || got.field("status").String() == "False"):
		// A new timestamp, such as that of a last error, or a new False condition only shows that the fault happened.
		return nil
	case isItem && (got == nil || len(present) == 0):
		return []Difference{at}
	case len(names) == 0:
		varies := slices.ContainsFunc(present, func(t *tree) bool { return t.value != at.Want })
		if got != nil && len(present) > 0 && (varies || got.value == at.Want) {
			return nil
		}
		return []Difference{at}
	}
	randomKeys := hasRandomKeys(present)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		var fields []*tree
		for _, t := range want {
			fields = append(fields, t.field(name))
		}
		if randomKeys && !slices.ContainsFunc(fields, func(t *tree) bool { return t != nil }) {
			continue
		}
		below := at
		below.Field, below.Want = append(slices.Clone(at.Field), name), ""
		found = append(found, compareFields(below, fields, got.field(name))...)
	}
	return found
}

// hasRandomKeys tells whether at least two runs each have a field here that no other has.
func hasRandomKeys(runs []*tree) bool {
	counts := map[string]int{}
	for _, t := range runs {
		for name := range t.fields {
			counts[name]++
		}
	}
	withOwn := 0
	for _, t := range runs {
		if slices.ContainsFunc(slices.Collect(maps.Keys(t.fields)), func(name string) bool { return counts[name] == 1 }) {
			withOwn++
		}
	}
	return withOwn >= 2
}

// losses returns the objects that lived at the last settled state and have been replaced since, and the passwords
// that have been, where no undisturbed run does so. Neither shows in the state alone.
func (j *Judge) losses(got Snapshot, scope Scope, known []Difference) (found []Difference) {
	expected := map[string]bool{}
	for _, run := range j.runs {
		for _, d := range j.replacements(run[scope.Since], run[scope.Step]) {
			expected[fmt.Sprint(d.Resource, d.Pattern, d.Field)] = true
		}
	}
	for _, d := range j.replacements(scope.Before, got) {
		isKnown := slices.ContainsFunc(known, func(other Difference) bool {
			return other.Resource == d.Resource && other.Pattern == d.Pattern && slices.Equal(other.Field, d.Field)
		})
		if !isKnown && !expected[fmt.Sprint(d.Resource, d.Pattern, d.Field)] {
			found = append(found, d)
		}
	}
	return found
}

func (j *Judge) replacements(before, after Snapshot) (found []Difference) {
	for _, resource := range slices.Sorted(maps.Keys(after)) {
		for _, obj := range before[resource] {
			// One replica is as good as another.
			isReplica := obj.Derived || (resource == "pods" && obj.GenerateName != "")
			if isReplica || isTerminating(obj) {
				continue
			}
			d := Difference{Change: Destroyed, Resource: resource, Object: obj.Path(), Pattern: j.keyOf(obj).pattern}
			now := after.withUID(obj)
			if now == nil {
				found = append(found, d)
				continue
			}
			for _, name := range changedPasswords(obj, *now) {
				d.Change, d.Field, d.Want, d.Got = Different, []string{"data", name}, "the value that it had", "a new value"
				found = append(found, d)
			}
		}
	}
	return found
}

// changedPasswords returns the keys of an owned Secret that have a new value. Certificates are made to be renewed.
func changedPasswords(before, after Object) (keys []string) {
	if before.Resource != "secrets" || len(before.OwnerReferences) == 0 {
		return nil
	}
	now := gjson.GetBytes(after.JSON, "data").Map()
	for name, value := range gjson.GetBytes(before.JSON, "data").ForEach {
		plain, _ := base64.StdEncoding.DecodeString(value.Str) // the server has checked it
		if now[name.Str].Exists() && now[name.Str].Str != value.Str && !bytes.Contains(plain, []byte("-----BEGIN")) {
			keys = append(keys, name.Str)
		}
	}
	return keys
}
