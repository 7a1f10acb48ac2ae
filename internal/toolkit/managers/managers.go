// Package managers edits the managedFields of objects.
//
// A server gives every field that a create or an update sets to the manager that made the request, whatever
// managedFields the request states. Only an update that changes no field can state other owners. So a write that is
// to leave ownership as it was takes two requests, and this package works out the second.
package managers

import (
	"bytes"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Entry is one entry of managedFields, with its fields parsed.
type Entry struct {
	metav1.ManagedFieldsEntry
	Fields *fieldpath.Set
}

// UpdatedBy tells whether the entry records a manager's creates, updates and patches, as opposed to its applies.
func (e Entry) UpdatedBy(manager string) bool {
	return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationUpdate
}

// sameManager identifies entries as a server does, to which the version matters only in an update.
func (e Entry) sameManager(other Entry) bool {
	return e.Manager == other.Manager && e.Operation == other.Operation && e.Subresource == other.Subresource &&
		(e.Operation == metav1.ManagedFieldsOperationApply || e.APIVersion == other.APIVersion)
}

// Table is the managedFields of one object. It has one entry for each manager, and none without fields.
type Table []Entry

// Parse merges the entries of the same manager. It leaves out malformed ones, which a server cannot use either.
func Parse(entries []metav1.ManagedFieldsEntry) Table {
	var table Table
	for _, entry := range entries {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 != nil && fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil {
			table.Add(entry, fields)
		}
	}
	return table
}

// Add gives fields to a manager, besides those that it has.
func (t *Table) Add(manager metav1.ManagedFieldsEntry, fields *fieldpath.Set) {
	if fields.Empty() {
		return
	}
	entry := Entry{manager, fields}
	if i := slices.IndexFunc(*t, entry.sameManager); i >= 0 {
		(*t)[i].Fields = (*t)[i].Fields.Union(fields)
	} else {
		*t = append(*t, entry)
	}
}

// Covers tells whether each manager of the other table has at least the same fields in this one.
func (t Table) Covers(other Table) bool {
	for _, entry := range other {
		i := slices.IndexFunc(t, entry.sameManager)
		if i < 0 || !entry.Fields.Difference(t[i].Fields).Empty() {
			return false
		}
	}
	return true
}

// Encode returns the entries as an object holds them.
func (t Table) Encode() []metav1.ManagedFieldsEntry {
	var entries []metav1.ManagedFieldsEntry
	for _, entry := range t {
		data, _ := entry.Fields.ToJSON() // the paths were read from JSON, or are field names
		entry.FieldsV1 = metav1.NewFieldsV1(string(data))
		entries = append(entries, entry.ManagedFieldsEntry)
	}
	return entries
}

// GiveBack returns the managedFields with which the fields that a writer's update took from other managers are
// theirs again. The writer keeps those that had no other owner. The result is nil if it took none.
func GiveBack(before, after []metav1.ManagedFieldsEntry, writer string) []metav1.ManagedFieldsEntry {
	now, former := Parse(after), Parse(before)
	var table Table
	for _, entry := range now {
		fields := entry.Fields
		for _, owner := range former {
			if entry.UpdatedBy(writer) && !owner.UpdatedBy(writer) {
				table.Add(owner.ManagedFieldsEntry, owner.Fields.Intersection(entry.Fields))
				fields = fields.Difference(owner.Fields)
			}
		}
		table.Add(entry.ManagedFieldsEntry, fields)
	}
	if now.Covers(table) {
		return nil
	}
	return table.Encode()
}

// FollowUp returns the context for the second of the two requests. It outlasts the caller's by a few seconds,
// so that an interruption does not leave the fields with the writer.
func FollowUp(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 5 * time.Second
	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return following, func() {
		stop()
		cancel()
	}
}
