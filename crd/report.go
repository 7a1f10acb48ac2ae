package crd

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/printable"
)

// Report is what the upgrade check finds.
type Report struct {
	// Changes are the ways in which the new definition takes less than the old one.
	Changes []Change `json:"changes,omitempty"`
	// Impacts are the stored objects that the update would harm.
	Impacts []Impact `json:"impacts,omitempty"`
}

// Safe tells that no stored object is harmed, and that all stay readable.
func (r Report) Safe() bool {
	return len(r.Impacts) == 0 && !r.has(ScopeChanged) && !r.has(StoredVersionDropped) && !r.has(ConversionDropped)
}

func (r Report) has(wanted ChangeType) bool {
	return slices.ContainsFunc(r.Changes, func(change Change) bool { return change.Type == wanted })
}

// ChangeType is a way in which a definition can take less than before.
type ChangeType string

// The types of change.
const (
	FieldRemoved  ChangeType = "field removed"
	TypeChanged   ChangeType = "type changed"
	FieldRequired ChangeType = "field required"
	// RuleTightened is any new or changed rule that is not plainly looser.
	RuleTightened ChangeType = "rule tightened"
	// VersionUnserved breaks the clients of that version, but no object.
	VersionUnserved ChangeType = "version no longer served"
	// StoredVersionDropped is the removal of a version that objects may still be stored in.
	StoredVersionDropped ChangeType = "stored version dropped"
	// ConversionDropped is the removal of a webhook that stored objects may still need.
	ConversionDropped ChangeType = "conversion webhook dropped"
	// ScopeChanged is always refused, as it takes deleting the CRD and all its objects.
	ScopeChanged ChangeType = "scope changed"
)

// Change is one difference between two definitions.
type Change struct {
	Type ChangeType `json:"type"`
	// Version and Field, such as "spec.ports[*].name", are empty if the change is wider.
	Version string `json:"version,omitempty"`
	Field   string `json:"field,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// String describes the change in one line.
func (c Change) String() string {
	parts := []string{strings.TrimSpace(c.Version + " " + c.Field), string(c.Type), c.Detail}
	return printable.Text(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}

// Impact is the harm to one stored object, in one version.
type Impact struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	// Lost are the fields that would be pruned.
	Lost []string `json:"lost,omitempty"`
	// Invalid are the rules that the object would break, and does not break now.
	Invalid []string `json:"invalid,omitempty"`
}

// String describes the harm in one line.
func (i Impact) String() string {
	var harms []string
	if len(i.Lost) > 0 {
		harms = append(harms, "loses "+strings.Join(i.Lost, ", "))
	}
	if len(i.Invalid) > 0 {
		harms = append(harms, "turns invalid: "+strings.Join(i.Invalid, "; "))
	}
	return printable.Text(fmt.Sprintf("%s in %s %s",
		path.Join(i.Namespace, i.Name), i.Version, strings.Join(harms, ", and ")))
}

// UnsafeError refuses an update or a migration.
type UnsafeError struct {
	Report Report
}

// Error names the first changes and objects, and the way on.
func (e *UnsafeError) Error() string {
	advice := "change the objects first, or force it"
	switch {
	case e.Report.has(ScopeChanged):
		advice = "a scope cannot change; back up the objects, remove the CRD and install it again"
	case e.Report.has(StoredVersionDropped), e.Report.has(ConversionDropped):
		advice = "migrate the objects to a version that stays, or force it"
	case len(e.Report.Impacts) == 0:
		advice = "it harms no stored object, but the check is strict"
	}
	return "unsafe: " + advice + firstLines(e.Report.Changes) + firstLines(e.Report.Impacts)
}

// firstLines keeps an error short, however many objects it is about.
func firstLines[T fmt.Stringer](items []T) string {
	const most = 10
	var text strings.Builder
	for _, item := range items[:min(len(items), most)] {
		text.WriteString("\n  " + item.String())
	}
	if len(items) > most {
		fmt.Fprintf(&text, "\n  and %d more", len(items)-most)
	}
	return text.String()
}
