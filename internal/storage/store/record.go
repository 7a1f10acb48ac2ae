package store

import (
	"strconv"
	"time"
)

// FirstRevision is the revision of an empty log. It is not 0, which means
// "any" as a resourceVersion.
const FirstRevision = 1

// Collection names the objects of one resource, in whatever API version.
type Collection struct {
	// Resource is the plural name with its group, such as "widgets.example.com".
	Resource string
	// Definition is the UID of the resource's CRD, so that a re-created CRD
	// starts empty. It is empty for built-in kinds.
	Definition string
}

// Key names one object.
type Key struct {
	Collection
	Namespace, Name string
}

// Op is what a record did to its object. The values are stored.
type Op int

// The operations.
const (
	Created Op = 1
	Updated Op = 2
	Deleted Op = 3
)

// Origin tells who made a change, and why.
type Origin struct {
	User, Verb string
	// Cause identifies the delete request that began the removal which this change is part of.
	Cause string
	// Impersonator is the real caller, if User was impersonated.
	Impersonator string
	// Manager is the request's field manager, and AuditID names the request.
	Manager, AuditID string
}

// Attributes are the facts about an object that the store acts on without reading its JSON.
type Attributes struct {
	UID string
	// Schema is the generation of the kind's schema under which the value needs
	// no pruning or defaulting, or 0.
	Schema int64
	// Terminating is set once the object's deletion has begun.
	Terminating bool
}

// Record is one entry of the log.
type Record struct {
	Key
	Attributes
	Origin
	Revision int64
	// Transaction is the revision of the first change of the record's batch.
	Transaction int64
	Op          Op
	// Time never goes back from one revision to the next.
	Time time.Time
	// Value is the object as JSON. That of a delete is the object's last state. It is nil if the record is Lost.
	Value []byte
	// Damage is why the read has withheld the value, if it has.
	Damage Damage
	// Previous is the record that this one replaced, where the reader asked for it.
	Previous *Record
}

// Template is an object's JSON with a gap for the revision, which is known only at commit.
// The zero Template makes a record with no value.
type Template struct {
	Before, After []byte
}

// Size returns the length of the JSON without the revision.
func (t Template) Size() int64 { return int64(len(t.Before) + len(t.After)) }

// Fill returns the JSON with the revision in its gap.
func (t Template) Fill(revision int64) []byte {
	if t.Size() == 0 {
		return nil
	}
	var digits [20]byte
	number := strconv.AppendInt(digits[:0], revision, 10)
	value := make([]byte, 0, len(t.Before)+len(number)+len(t.After))
	return append(append(append(value, t.Before...), number...), t.After...)
}

// Change is one conditional write.
type Change struct {
	Key
	Attributes
	Origin
	Op Op
	// Expect is the revision that an update or delete replaces, or Preceding.
	Expect int64
	Value  Template
	// Requires lists other objects that the change depends on.
	Requires []Requirement
	// Owners are the UIDs of the object's owners.
	Owners []string
	// Terms are those by which Query finds the object, sorted. See TermsIn.
	Terms []string
	// Claims are values that no other object may hold. They replace the object's earlier claims.
	Claims []string
	// Expires, if set, is when Filter.ExpiredAt starts to find the object.
	Expires time.Time
	// Subresource is the one that was written. It is for the audit log, and is not stored.
	Subresource string
}

// Preceding is the Expect of a change that replaces the revision that an earlier change of the same batch has given the object.
const Preceding = -1

// Requirement is an object that a change depends on. Unless Exact is set, it must exist and not be terminating.
type Requirement struct {
	Key Key
	// UID, if set, must be the object's.
	UID string
	// Exact asks only that the object be at Revision, or absent if that is 0. The refusal is then ErrConflict.
	Exact    bool
	Revision int64
}

// Batch is a sequence of changes that are made together or not at all.
type Batch []Change

// Outcome is what became of a batch: a record for each change, or the reason for none.
type Outcome struct {
	Records []Record
	Err     error
}
