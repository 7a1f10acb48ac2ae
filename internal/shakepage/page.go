// Package shakepage writes the report of a shake as one web page, which has no script and loads nothing.
package shakepage

import (
	"crypto/sha256"
	_ "embed" // for the style
	"encoding/base64"
	"fmt"
	"io"

	"golang.org/x/net/html"

	"github.com/coracle/coracle/internal/console"
	"github.com/coracle/coracle/shake"
)

//go:embed page.css
var ownStyle string

// Write writes the page. failure is why the shake was not finished, or nil.
func Write(out io.Writer, report *shake.Report, failure error) error {
	baseStyle, err := console.BaseStyle()
	if err != nil {
		return err
	}
	style := baseStyle + ownStyle
	digest := sha256.Sum256([]byte(style))
	policy := fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'", base64.StdEncoding.EncodeToString(digest[:]))
	head := element("head", "",
		with(element("meta", ""), "charset", "utf-8"),
		with(with(element("meta", ""), "http-equiv", "Content-Security-Policy"), "content", policy),
		with(with(element("meta", ""), "name", "viewport"), "content", "width=device-width, initial-scale=1"),
		labelled("title", "", "coracle shake"),
		element("style", "", &html.Node{Type: html.TextNode, Data: style}))
	document := &html.Node{Type: html.DocumentNode}
	document.AppendChild(&html.Node{Type: html.DoctypeNode, Data: "html"})
	document.AppendChild(with(element("html", "", head, element("body", "", content(report, failure))), "lang", "en"))
	return html.Render(out, document)
}

func content(report *shake.Report, failure error) *html.Node {
	main := element("main", "stack", labelled("h1", "", "coracle shake"))
	if failure != nil {
		main.AppendChild(labelled("p", "notice bad message", "The shake was not finished: "+failure.Error()))
	}
	// A summary with no findings would read as a success.
	if failure == nil || report.Possible > 0 || len(report.Findings) > 0 {
		main.AppendChild(labelled("p", "notice "+toneOf(report, failure), report.Summary()))
	}
	for _, note := range report.Notes {
		main.AppendChild(labelled("p", "faint message", note))
	}
	for i, finding := range report.Findings {
		main.AppendChild(findingSection(i+1, finding))
	}
	if len(report.Attempts) > 0 {
		main.AppendChild(folded(fmt.Sprintf("All %d faults", len(report.Attempts)), attempts(report.Attempts)))
	}
	return main
}

func toneOf(report *shake.Report, failure error) string {
	switch {
	case len(report.Findings) > 0:
		return "bad"
	case failure != nil || report.Tried < report.Possible:
		return "warn"
	}
	return "good"
}

func findingSection(number int, finding shake.Finding) *html.Node {
	section := element("section", "finding stack",
		labelled("h2", "", fmt.Sprintf("Finding %d: %s", number, finding.Summary)),
		element("p", "", labelled("strong", "", "The fault: "), text(finding.Fault.Description)))
	if finding.Fault.ID != "" {
		section.AppendChild(element("p", "faint", text("To see it again, add "), labelled("code", "", "--replay "+finding.Fault.ID)))
	}
	if len(finding.Differences) > 0 {
		section.AppendChild(labelled("h3", "", fmt.Sprintf("The settled state after %q", finding.Step)))
		section.AppendChild(differences(finding.Differences))
	}
	section.AppendChild(labelled("h3", "", "The operator's writes"))
	section.AppendChild(runs(finding))
	section.AppendChild(folded("The operator's log", labelled("pre", "code log", finding.Log)))
	if len(finding.Also) > 0 {
		others := element("ul", "notes")
		for _, fault := range finding.Also {
			others.AppendChild(element("li", "", labelled("code", "", fault.ID), text(" "+fault.Description)))
		}
		section.AppendChild(folded(fmt.Sprintf("Other faults with the same effect: %d", len(finding.Also)), others))
	}
	return section
}

func differences(all []shake.Difference) *html.Node {
	var rows []*html.Node
	for _, d := range all {
		rows = append(rows, element("tr", "",
			element("td", "", labelled("span", "badge bad", d.Change)),
			element("td", "", labelled("code", "", d.Resource+" "+d.Object+" "+d.Field)),
			element("td", "", labelled("code", "", d.Want)),
			element("td", "", labelled("code", "", d.Got))))
	}
	return table("", []string{"Difference", "Object", "Undisturbed", "Disturbed"}, rows)
}

func attempts(all []shake.Attempt) *html.Node {
	tones := map[shake.Result]string{shake.Passed: "good", shake.Found: "bad", shake.Unconfirmed: "warn"}
	var rows []*html.Node
	for _, attempt := range all {
		rows = append(rows, element("tr", "",
			element("td", "", labelled("span", "badge "+tones[attempt.Result], string(attempt.Result))),
			element("td", "", labelled("code", "", attempt.Fault.ID)),
			element("td", "", text(attempt.Fault.Description), labelled("p", "faint", attempt.Reason))))
	}
	return table("", []string{"Result", "ID", "Fault"}, rows)
}
