package state

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	object := func(name, rest string) string {
		return fmt.Sprintf(`{"metadata": {"name": %q, "uid": "1", "generation": 2, "ownerReferences": [{"name": "owner"}]}, %s}`, name, rest)
	}
	with := func(rest string) string { return object("a", rest) }
	plain := with(`"spec": {"size": 1}`)
	job := func(succeeded int) string {
		return with(fmt.Sprintf(`"spec": {"completions": 2}, "status": {"succeeded": %d}`, succeeded))
	}
	revision := func(hash string, replicas int) string {
		return fmt.Sprintf(`{"metadata": {"name": "web-%s", "labels": {"pod-template-hash": %[1]q},
			"ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "controller": true}]}, "spec": {"replicas": %d}}`, hash, replicas)
	}
	for _, test := range []struct {
		// resource is by default secrets.
		name, resource string
		// The others are lists of objects. before is the disturbed run's previous state.
		undisturbed []string
		before, got string
		want        []string
	}{
		{name: "a missing object", undisturbed: []string{plain}, want: []string{"missing"}},
		{name: "an object that only one run has", undisturbed: []string{plain, ""}},
		{name: "a left-over object", undisturbed: []string{""}, got: plain, want: []string{"left over"}},
		{name: "another value", undisturbed: []string{plain}, got: with(`"spec": {"size": 2}`), want: []string{"different spec.size"}},
		{name: "a value that varies", undisturbed: []string{plain, with(`"spec": {"size": 3}`)}, got: with(`"spec": {"size": 2}`)},
		{
			name: "another generated name", undisturbed: []string{object("a-x1", `"spec": {}`), object("a-y2", `"spec": {}`)},
			got: object("a-z3", `"spec": {}`),
		},
		{
			name: "two generated names", undisturbed: []string{object("a-x1", `"spec": {}`), object("a-y2", `"spec": {}`)},
			got: object("a-z3", `"spec": {}`) + "," + object("a-w4", `"spec": {}`), want: []string{"doubled"},
		},
		{
			name:        "times, addresses, counters, messages and order",
			undisturbed: []string{with(`"status": {"at": "2026-01-01T10:00:00Z", "ip": "10.0.0.7", "retries": 0, "message": "a", "list": [1, 2]}`)},
			got:         with(`"status": {"at": "2026-01-02T11:00:00Z", "ip": "10.0.9.1", "retries": 4, "message": "b", "list": [2, 1]}`),
		},
		{
			name: "a status that is behind", undisturbed: []string{with(`"status": {"observedGeneration": 2}`)},
			got: with(`"status": {"observedGeneration": 1}`), want: []string{"different status.observedGeneration"},
		},
		{
			name: "a condition with another status", undisturbed: []string{with(`"status": {"conditions": [{"type": "Ready", "status": "True"}]}`)},
			got: with(`"status": {"conditions": [{"type": "Ready", "status": "False"}]}`), want: []string{"different status.conditions.[Ready].status"},
		},
		{name: "a Job's Pod that ran twice", resource: "jobs.batch", undisturbed: []string{job(2)}, got: job(3)},
		{name: "a Job that fell short", resource: "jobs.batch", undisturbed: []string{job(2)}, got: job(1), want: []string{"different status.succeeded"}},
		{
			name: "a hash collision", resource: "replicasets.apps", undisturbed: []string{revision("x1", 2)},
			got: revision("x1", 0) + "," + revision("y2", 2),
		},
		{
			name: "two revisions with Pods", resource: "replicasets.apps", undisturbed: []string{revision("x1", 2)},
			got: revision("x1", 2) + "," + revision("y2", 2), want: []string{"doubled"},
		},
		{
			name: "an object that was made again", undisturbed: []string{plain},
			before: strings.Replace(plain, `"uid": "1"`, `"uid": "0"`, 1), got: plain, want: []string{"destroyed"},
		},
		{
			name: "a random password that was replaced", undisturbed: []string{with(`"data": {"key": "YQ=="}`), with(`"data": {"key": "Yg=="}`)},
			before: with(`"data": {"key": "Yw=="}`), got: with(`"data": {"key": "ZA=="}`), want: []string{"different data.key"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			resource := cmp.Or(test.resource, "secrets")
			snapshot := func(items string) Snapshot {
				s := Snapshot{}
				if err := s.Add(resource, []byte(`{"items": [`+items+`]}`)); err != nil {
					t.Fatal(err)
				}
				return s
			}
			var runs []Run
			var names [][]string
			for _, items := range test.undisturbed {
				settled, seen := snapshot(items), []string{}
				for _, obj := range settled[resource] {
					seen = append(seen, obj.Path())
				}
				runs, names = append(runs, Run{settled}), append(names, seen)
			}
			judge := NewJudge(runs, LearnNames(names), netip.MustParsePrefix("10.0.0.0/16"))
			var got []string
			for _, d := range judge.Compare(snapshot(test.got), Scope{Before: snapshot(test.before), Written: map[string]bool{resource: true}}) {
				got = append(got, strings.TrimSpace(string(d.Change)+" "+strings.Join(d.Field, ".")))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("want %q, got %q", test.want, got)
			}
		})
	}
}
