package controller

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind"
)

// span is the revisions with after < revision <= through.
type span struct{ after, through int64 }

func (s span) union(other span) span {
	return span{after: min(s.after, other.after), through: max(s.through, other.through)}
}

// auditPlan has the spans whose owned objects are to be audited, now or once a kind is served.
// It stays bounded by merging spans, which only makes the audit read more.
type auditPlan struct {
	// due is a stack, so that a short audit need not wait for the long one after a start.
	due []*span
	// awaited has, under the zero kind, the objects whose kinds found no room. Any change to the kinds releases those.
	awaited map[schema.GroupVersionKind]span
	// served is the kinds as release last saw them.
	served servedKinds
}

type servedKinds interface {
	ByType(wanted schema.GroupVersionKind) *kind.Kind
}

func (p *auditPlan) push(added span) {
	if len(p.due) == maxAuditSpans {
		for _, other := range p.due {
			added = added.union(*other)
		}
		p.due = nil
	}
	p.due = append(p.due, &added)
}

// next returns the span to read on in, or nil. The caller moves its start.
func (p *auditPlan) next() *span {
	p.due = slices.DeleteFunc(p.due, func(s *span) bool { return s.after >= s.through })
	if len(p.due) == 0 {
		return nil
	}
	return p.due[len(p.due)-1]
}

// await notes that the object at a revision names an owner of a kind. It reports whether the kind is new to the plan.
func (p *auditPlan) await(awaited schema.GroupVersionKind, revision int64) (added bool) {
	const longestKind = 512
	_, listed := p.awaited[awaited]
	if (!listed && len(p.awaited) >= maxAwaitedKinds) || len(awaited.String()) > longestKind {
		awaited = schema.GroupVersionKind{}
	}
	if p.awaited == nil {
		p.awaited = map[schema.GroupVersionKind]span{}
	}
	wanted := span{after: revision - 1, through: revision}
	known, listed := p.awaited[awaited]
	if listed {
		wanted = wanted.union(known)
	}
	p.awaited[awaited] = wanted
	return !listed
}

// release makes the spans due whose kinds are served, and reports whether there are any.
func (p *auditPlan) release(kinds servedKinds) (released bool) {
	changed := kinds != p.served
	p.served = kinds
	for awaited, objects := range p.awaited {
		if (awaited.Empty() && changed) || kinds.ByType(awaited) != nil {
			delete(p.awaited, awaited)
			p.push(objects)
			released = true
		}
	}
	return released
}
