package undo

import (
	"bytes"
	"crypto/sha256"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/storage/store"
)

type sum = [sha256.Size]byte

// digest stands for a state in comparisons, so that many can be compared while few are in memory.
// It relies on the server storing equal values as equal bytes.
type digest struct {
	// body covers all but the other three, and the metadata that the server moves by itself.
	body, finalizers, owners, status sum
	// fields has a sum for each path, to a depth of two. It is nil if there are too many.
	fields map[string]sum
}

func digestOf(value []byte) *digest {
	const mostFields, longestPath = 256, 256
	d := &digest{fields: map[string]sum{}}
	body := sha256.New()
	add := func(path, raw string) {
		field := sha256.Sum256([]byte(raw))
		switch path {
		case "metadata.resourceVersion", "metadata.generation", "metadata.managedFields", "metadata.creationTimestamp":
			return
		case "metadata.finalizers":
			d.finalizers = field
		case "metadata.ownerReferences":
			d.owners = field
		case "status":
			d.status = field
		default:
			_, _ = io.WriteString(body, path) // a hash does not fail
			body.Write(field[:])
		}
		if len(d.fields) == mostFields || len(path) > longestPath {
			d.fields = nil
		}
		if d.fields != nil {
			d.fields[path] = field
		}
	}
	gjson.ParseBytes(value).ForEach(func(key, field gjson.Result) bool {
		if strings.Contains(key.Str, ".") {
			key.Str = key.Raw // its quotes keep it apart from the path of a nested field
		}
		if key.Str == "status" || !field.IsObject() || field.Raw == "{}" {
			add(key.Str, field.Raw)
			return true
		}
		field.ForEach(func(inner, member gjson.Result) bool {
			add(key.Str+"."+inner.Str, member.Raw)
			return true
		})
		return true
	})
	body.Sum(d.body[:0])
	return d
}

// digestOfRecord is nil for a record that is missing or damaged.
func digestOfRecord(record *store.Record) *digest {
	if record == nil || record.Lost() {
		return nil
	}
	return digestOf(record.Value)
}

// portableDigest leaves out the UIDs of the object and its owners, so it is the same for a copy that an undo has made.
func portableDigest(record *store.Record) *digest {
	if record == nil || record.Lost() {
		return nil
	}
	d := digestOf(bytes.ReplaceAll(record.Value, []byte(record.UID), nil))
	if owners := gjson.GetBytes(record.Value, "metadata.ownerReferences"); owners.Exists() {
		d.owners = sha256.Sum256([]byte(owners.Get("#.[apiVersion,kind,name,controller,blockOwnerDeletion]").Raw))
		if d.fields != nil {
			d.fields["metadata.ownerReferences"] = d.owners
		}
	}
	return d
}

// content is what a digest has of all but the status.
type content struct{ body, finalizers, owners sum }

func (d *digest) content() content { return content{d.body, d.finalizers, d.owners} }

// sameContent reports whether two states are known to differ in their status at most.
func sameContent(a, b *digest) bool { return a != nil && b != nil && a.content() == b.content() }

// changedFields returns the first paths that differ between two states, as history.Change has them.
func changedFields(a, b *digest) []string {
	const most = 8
	if a == nil || b == nil || a.fields == nil || b.fields == nil {
		return nil
	}
	var paths []string
	for path, field := range a.fields {
		if b.fields[path] != field {
			paths = append(paths, path)
		}
	}
	for path := range b.fields {
		if _, both := a.fields[path]; !both {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	if len(paths) > most {
		paths = append(paths[:most], "...")
	}
	return paths
}
