package shake

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/shake/state"
)

// problem is what went wrong in one run. It becomes a finding if another run shows it too.
type problem struct {
	symptom Symptom
	step    int
	// summary is for a problem that has no differences.
	summary     string
	differences []state.Difference
	compared    comparison
}

func (p *problem) Error() string {
	if len(p.differences) == 0 {
		return p.summary
	}
	text := printable.Shorten(exportDifference(p.differences[0]).String(), 200)
	if more := len(p.differences) - 1; more > 0 {
		text += ", and " + plural.Count(more, "more difference")
	}
	return text
}

// signature is the set of a problem's effects, without what ties them to one step or one sample.
type signature []string

func (s *scenario) signatureOf(p *problem) signature {
	if p.symptom != Differs {
		return signature{string(p.symptom)}
	}
	var effects signature
	for _, d := range p.differences {
		effects = append(effects, s.effectOf(d))
	}
	return effects
}

func (s *scenario) effectOf(d state.Difference) string {
	name, sample := path.Base(d.Pattern), ""
	for _, step := range s.steps {
		for _, document := range step.Documents {
			if own := document.Object.GetName(); len(own) > len(sample) && strings.Contains("-"+name+"-", "-"+own+"-") {
				sample = own
			}
		}
	}
	if sample != "" {
		name = strings.Replace(name, sample, "NAME", 1)
	}
	const depth = 2
	return fmt.Sprint(d.Change, " ", d.Resource, " ", name, d.Field[:min(len(d.Field), depth)])
}

func (s signature) within(other signature) bool {
	return !slices.ContainsFunc(s, func(effect string) bool { return !slices.Contains(other, effect) })
}

func (s signature) overlaps(other signature) bool {
	return slices.ContainsFunc(s, func(effect string) bool { return slices.Contains(other, effect) })
}

// rejudge returns what is left of a problem by a baseline that knows more, or nil.
func (s *scenario) rejudge(p *problem, b *baseline) *problem {
	if p == nil || p.compared.state == nil {
		return p
	}
	again := *p
	again.differences = s.compare(b, p.compared)
	if len(again.differences) == 0 {
		return nil
	}
	return &again
}

func exportDifference(d state.Difference) Difference {
	const longestValue = 1000
	if d.Resource == "secrets" && len(d.Field) > 0 && d.Field[0] == "data" {
		// A report goes into CI's logs, and the steps may hold real credentials.
		if d.Want != "" {
			d.Want = "the expected value"
		}
		if d.Got != "" {
			d.Got = "another value"
		}
	}
	return Difference{
		Change: string(d.Change), Resource: d.Resource, Object: d.Object, Field: fieldPath(d.Field),
		Want: printable.Shorten(d.Want, longestValue), Got: printable.Shorten(d.Got, longestValue),
	}
}

// newFinding reports the problem of a run. undisturbed is nil if that run had no fault.
func (s *scenario) newFinding(f Fault, run, undisturbed *outcome) Finding {
	p := run.problem
	finding := Finding{
		Fault: f, Step: s.steps[p.step].Name, Symptom: p.symptom, Summary: p.Error(),
		Writes: s.exportWrites(run), Log: run.log,
	}
	for _, d := range p.differences {
		finding.Differences = append(finding.Differences, exportDifference(d))
	}
	if undisturbed != nil {
		finding.UndisturbedWrites = s.exportWrites(undisturbed)
	}
	return finding
}

func (s *scenario) exportWrites(run *outcome) []Write {
	writes, trapped, firstAfter := []Write{}, -1, -1
	for i, step := range run.steps {
		for _, w := range step.writes {
			if w.Fault != 0 {
				trapped = len(writes)
			}
			if firstAfter < 0 && !run.firedAt.IsZero() && w.At.After(run.firedAt) {
				firstAfter = len(writes)
			}
			writes = append(writes, Write{
				Step: s.steps[i].Name, At: w.At.Sub(run.began), Verb: w.Verb,
				Resource: path.Join(w.Resource, w.Subresource), Object: objectOf(w), Code: w.Code, Changed: w.Changed,
			})
		}
	}
	if trapped < 0 {
		trapped = firstAfter
	}
	if trapped >= 0 {
		writes[trapped].Disturbed = true
	}
	return writes
}
