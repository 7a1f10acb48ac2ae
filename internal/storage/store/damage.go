package store

import (
	"bytes"
	"cmp"
	"log/slog"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Damage is what a read found wrong with a record. It is not stored.
type Damage uint8

// The kinds of damage.
const (
	Sound Damage = iota
	BadChecksum
	Malformed
	Mismatched
	Unreadable
	NotAuthentic
	// No read gives these two. They describe a value that is intact but of no use, and one that has been erased.
	Undecodable
	Erased
)

func (d Damage) String() string {
	switch d {
	case BadChecksum:
		return "it fails its checksum"
	case Malformed:
		return "it is not well-formed JSON"
	case Mismatched:
		return "it does not match the name, UID or revision that it is stored under"
	case Unreadable:
		return "the database cannot read it"
	case NotAuthentic:
		return "its encrypted value has been changed, or belongs to another record"
	case Undecodable:
		return "it cannot be decoded as an object of its kind"
	case Erased:
		return "it was found damaged earlier, and its bytes were taken out"
	default:
		return "none"
	}
}

// Lost reports whether a record has no value. That is so for a damaged record,
// for one whose value has been erased, and for the delete of an object that could not be read.
func (r *Record) Lost() bool { return len(r.Value) == 0 }

// Withhold takes the value out of a record that has the given damage, so that nothing can act on it, and returns it.
// It does nothing to a sound record.
func (r *Record) Withhold(damage Damage) (remains []byte) {
	if damage == Sound && !r.Lost() {
		return nil
	}
	remains = r.Value
	r.Value, r.Damage = nil, damage
	return remains
}

// StoredValue returns the value as a database is to keep it: empty, and never NULL, if it is lost.
func (r *Record) StoredValue() []byte {
	if r.Lost() {
		return []byte{}
	}
	return r.Value
}

// Verify looks for the damage that shows in a value itself, with no checksum.
// It cannot see a change that leaves well-formed JSON of the same object, such as one letter for another.
func Verify(r *Record) Damage {
	value, revision := r.Value, strconv.FormatInt(r.Revision, 10)
	switch {
	case r.Lost(), r.IsSealed():
		return Sound
	case value[0] != '{' && value[len(value)-1] != '}':
		// A Template need not hold an object, but whatever it holds has been filled with the revision.
		if !bytes.Contains(value, []byte(revision)) {
			return Malformed
		}
		return Sound
	case !gjson.ValidBytes(value), !isText(r):
		return Malformed
	}
	metadata := gjson.GetBytes(value, "metadata")
	// JSON has replaced whatever part of a name was not UTF-8.
	sameName := metadata.Get("name").Str == r.Name || !utf8.ValidString(r.Name)
	if !sameName || metadata.Get("namespace").Str != r.Namespace ||
		metadata.Get("uid").Str != r.UID || metadata.Get("resourceVersion").Str != revision {
		return Mismatched
	}
	return Sound
}

// isText reports whether a value is UTF-8 wherever the JSON encoder has made sure of that.
// It has not in managedFields, or in the kinds with fields that keep a client's JSON as it came.
func isText(r *Record) bool {
	if utf8.Valid(r.Value) {
		return true
	}
	keepsRawJSON := r.Resource == "controllerrevisions.apps" ||
		strings.HasSuffix(r.Resource, ".apiextensions.k8s.io") || strings.HasSuffix(r.Resource, ".resource.k8s.io")
	fields := gjson.GetBytes(r.Value, "metadata.managedFields")
	return keepsRawJSON || (utf8.Valid(r.Value[:fields.Index]) && utf8.Valid(r.Value[fields.Index+len(fields.Raw):]))
}

// LogDamage logs the damage that a read of the log has found.
func LogDamage(log *slog.Logger, records []Record) {
	for i := range records {
		for _, record := range []*Record{records[i].Previous, &records[i]} {
			if record != nil && record.Damage != Sound {
				logRecord(log, record)
			}
		}
	}
}

// LogLost logs the current objects that have no value, however long ago they lost it.
func LogLost(log *slog.Logger, objects []Record) {
	for i := range objects {
		if objects[i].Lost() {
			logRecord(log, &objects[i])
		}
	}
}

func logRecord(log *slog.Logger, r *Record) {
	log.Error("a record is damaged; run coracle store check", "resource", r.Resource, "namespace", r.Namespace, "name", r.Name,
		"revision", r.Revision, "damage", cmp.Or(r.Damage, Erased).String())
}
