package shakepage

import (
	"fmt"

	"github.com/pmezard/go-difflib/difflib"
	"golang.org/x/net/html"

	"github.com/coracle/coracle/shake"
)

// runs sets the writes of the two runs side by side, with those that both have made in the same row.
func runs(finding shake.Finding) *html.Node {
	calm, shaken := finding.UndisturbedWrites, finding.Writes
	var rows []*html.Node
	step := ""
	add := func(left, right *shake.Write, differs bool) {
		latest := right
		if latest == nil {
			latest = left
		}
		if latest.Step != step {
			step = latest.Step
			rows = append(rows, element("tr", "step", with(with(labelled("th", "", step), "colspan", "2"), "scope", "rowgroup")))
		}
		rows = append(rows, element("tr", "", cell(left, differs, "only-calm"), cell(right, differs, "only-shaken")))
	}
	// Without junk, as a write that is repeated often is no less a match.
	for _, span := range difflib.NewMatcherWithJunk(keys(calm), keys(shaken), false, nil).GetOpCodes() {
		left, right := calm[span.I1:span.I2], shaken[span.J1:span.J2]
		for i := range max(len(left), len(right)) {
			add(at(left, i), at(right, i), span.Tag != 'e')
		}
	}
	return table("runs", []string{"Undisturbed", "Disturbed"}, rows)
}

func keys(writes []shake.Write) []string {
	texts := make([]string, len(writes))
	for i, w := range writes {
		texts[i] = fmt.Sprintln(w.Step, w.Verb, w.Resource, w.Object, w.Code)
	}
	return texts
}

func at(writes []shake.Write, i int) *shake.Write {
	if i < len(writes) {
		return &writes[i]
	}
	return nil
}

func cell(w *shake.Write, differs bool, class string) *html.Node {
	if w == nil {
		return element("td", "")
	}
	if !differs {
		class = ""
	}
	outcome := fmt.Sprint(" ", w.Code)
	if !w.Changed {
		outcome += ", no change"
	}
	made := element("td", class, text(w.Verb+" "), labelled("code", "", w.Resource+" "+w.Object), labelled("span", "faint", outcome))
	if w.Disturbed {
		made.AppendChild(labelled("span", "badge bad", "the fault"))
	}
	return made
}
