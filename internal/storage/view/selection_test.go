package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// label writes an object whose label "on" has a value, in place of the revision expect unless that is 0.
func (r rig) label(op store.Op, path, value string, expect int64) (revision int64) {
	r.Helper()
	namespace, name, _ := strings.Cut(path, "/")
	key := keyOf("a", name)
	key.Namespace = namespace
	text := fmt.Appendf(nil, `{"metadata":{"labels":{"app":"shop","on":%q},"resourceVersion":"`, value)
	change := store.Change{Key: key, Op: op, Expect: expect, Value: store.Template{Before: text, After: []byte(`"}}`)}}
	records, err := r.committer.Commit(r.Context(), store.Batch{change})
	r.check(err)
	return records[0].Revision
}

func (r rig) paths(query view.Query) (paths []string) {
	r.Helper()
	query.Collection = keyOf("a", "").Collection
	for obj, err := range r.cache.Latest().Range(r.Context(), query) {
		r.check(err)
		paths = append(paths, obj.Path())
	}
	return paths
}

func TestARangeInMemoryPassesOverOtherLabels(t *testing.T) {
	const objects = 500
	run(t, 8<<20, func(r rig) {
		r.paths(view.Query{}) // which loads the collection
		for i := range objects {
			r.label(store.Created, fmt.Sprint("n/", i), fmt.Sprint("node", i), 0)
		}
		offered := 0
		for i := range objects {
			paths := r.paths(view.Query{Terms: []string{store.LabelTerm("on", fmt.Sprint("node", i)), store.Protected}})
			if !slices.Contains(paths, fmt.Sprint("n/", i)) {
				r.Fatalf("the range for node%d lacks its object: %v", i, paths)
			}
			offered += len(paths)
		}
		if offered > 3*objects {
			r.Errorf("%d ranges, each with one match, yielded %d objects", objects, offered)
		}
	})
}

func TestARangeInMemoryEndsWithItsNamespace(t *testing.T) {
	run(t, 1<<20, func(r rig) {
		for _, path := range []string{"a-b/x", "a/x", "a/y", "a0/x", "b/x", "c/x"} {
			r.label(store.Created, path, "", 0)
		}
		for _, each := range []struct{ namespace, from, want string }{
			{"a", "", "a/x a/y"}, {"a", "a/y", "a/y"}, {"a", "b/x", ""}, {"a-b", "", "a-b/x"}, {"a0", "", "a0/x"},
			{"aa", "", ""}, {"c", "", "c/x"}, {"d", "", ""}, {"", "b", "b/x c/x"},
		} {
			if got := strings.Join(r.paths(view.Query{Namespace: each.namespace, From: each.from}), " "); got != each.want {
				r.Errorf("namespace %q from %q: got %q, want %q", each.namespace, each.from, got, each.want)
			}
		}
	})
}

func TestAChangeWakesOnlyTheFollowersThatItConcerns(t *testing.T) {
	// Without the cache, nobody knows which value an update or a delete has left.
	for budget, want := range map[int64][]string{1 << 20: {"x", "xy", "y"}, 0: {"x", "xyz", "xyz"}} {
		run(t, budget, func(r rig) {
			r.label(store.Created, "n/other", "", 0)
			r.paths(view.Query{})
			values := []string{"x", "y", "z"}
			var followers []*feed.Follower
			for _, value := range values {
				read := func(obj *storage.Object) (string, bool) { return obj.Labels()["on"], true }
				followers = append(followers, r.feed.FollowOnly(keyOf("a", ""), feed.Interest{
					Property: storage.EncodingKey{Field: "on"}, Value: value, Read: read,
				}))
			}
			woken := func() (by string) {
				for i, follower := range followers {
					select {
					case <-follower.More():
						by += values[i]
					default:
					}
					_, err := follower.Changes(r.Context(), r.feed.Revision())
					r.check(err)
				}
				return by
			}
			woken()
			revision := r.label(store.Created, "n/moved", "x", 0)
			got := []string{woken()}
			revision = r.label(store.Updated, "n/moved", "y", revision)
			got = append(got, woken())
			r.label(store.Deleted, "n/moved", "y", revision)
			if got = append(got, woken()); !slices.Equal(got, want) {
				r.Errorf("with a cache of %d bytes, a create, a move and a delete woke %v, want %v", budget, got, want)
			}
		})
	}
}
