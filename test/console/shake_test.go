package console

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/coracle/coracle/internal/shakepage"
	"github.com/coracle/coracle/shake"
)

func (p *page) showReport(report *shake.Report, failure error) {
	p.t.Helper()
	file := must(os.Create(filepath.Join(p.t.TempDir(), "report.html")))(p.t)
	check(p.t, errors.Join(shakepage.Write(file, report, failure), file.Close()))
	p.do(chromedp.Navigate("file://" + file.Name()))
}

func TestTheReportOfAShakeSetsBothRunsSideBySide(t *testing.T) {
	write := func(verb, object string) shake.Write {
		return shake.Write{Step: "1-create.yaml", Verb: verb, Resource: "configmaps", Object: object, Code: 200, Changed: true}
	}
	killed := write("create", "first")
	killed.Disturbed = true
	fault := shake.Fault{ID: "kill-1", Description: "The operator was killed after " + markup}
	report := &shake.Report{
		Possible: 2, Tried: 1, Notes: []string{markup},
		Attempts: []shake.Attempt{{Fault: fault, Result: shake.Found}, {Fault: fault, Result: shake.NotTried, Reason: markup}},
		Findings: []shake.Finding{{
			Fault: fault, Step: markup, Summary: markup, Log: "</pre></style>" + markup, Also: []shake.Fault{fault},
			Differences:       []shake.Difference{{Change: "different", Resource: "configmaps", Object: "first", Field: ".data", Want: "a", Got: markup}},
			UndisturbedWrites: []shake.Write{write("create", "first"), write("create", "second"), write("update", markup)},
			Writes:            []shake.Write{killed, write("update", markup)},
		}},
	}
	p := newPage(t)
	p.showReport(report, nil)
	p.sees(".notice.bad", "1 finding", "Tried 1 of 2")
	cells := func(row int) string {
		return evaluate[string](p, `return [...find(".runs tbody tr", [])[args[0]].cells].map(cell => cell.textContent).join("|")`, row)
	}
	equal(t, "the row of the fault", cells(1), "create configmaps first 200|create configmaps first 200the fault")
	equal(t, "the row of the lost write", cells(2), "create configmaps second 200|")
	p.press("summary", "log")
	p.press("summary", "All 2 faults")
	p.staysText("h2", "h3", "td code", ".runs td:last-child", "pre", "td p")
	equal(t, "the layout of the runs", evaluate[string](p, `return getComputedStyle(find(".runs", [])[0]).tableLayout`), "fixed")
	equal(t, "the files that the page loads", evaluate[int](p, `return performance.getEntriesByType("resource").length`), 0)
	p.shoot("shake")

	p.showReport(&shake.Report{}, errors.New("the operator did not start"))
	p.sees(".notice.bad", "not finished", "did not start")
	p.lacks("0 findings")
}
