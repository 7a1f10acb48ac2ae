package parity

import (
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/envtest"
)

var (
	showMessages = flag.Bool("messages", false, "also show where only the wording differs")
	showAtMost   = flag.Int("show", 60, "the most kinds of difference to show for a file")
)

// score counts answers.
type score struct {
	answers, refusals int
	// wrong have another code than kube-apiserver's, and unlike the same code but another content.
	wrong, unlike int
}

func (s score) String() string {
	return fmt.Sprintf("%d answers, of which kube-apiserver refuses %d: %d wrong verdicts, and %d others that differ",
		s.answers, s.refusals, s.wrong, s.unlike)
}

func TestParity(t *testing.T) {
	files := readFiles(t)
	flagsOf := func(f file) []string { return slices.Concat(f.directives["flags"], f.directives["reference-flags"]) }
	slices.SortStableFunc(files, func(a, b file) int { return slices.Compare(flagsOf(a), flagsOf(b)) })
	var total score
	for _, f := range files {
		t.Run(f.name, func(t *testing.T) {
			kept := renamed(recordingOf(t, f), f.directives["rename"])
			answers := coracleFor(t, f).send(t, kept.Requests...)
			for _, path := range f.directives["ignoring"] {
				dropField(kept.Answers, path)
				dropField(answers, path)
			}
			s := judge(t, kept, answers)
			total = score{total.answers + s.answers, total.refusals + s.refusals, total.wrong + s.wrong, total.unlike + s.unlike}
			if s.wrong > 0 || 100*s.unlike > s.answers {
				t.Fail()
			}
			t.Log(s)
		})
	}
	t.Log("in all,", total)
}

// coracleFor starts Coracle with the flags that kube-apiserver has.
func coracleFor(t *testing.T, f file) *client {
	common := []string{
		"--emulated-version=1.34", "--service-cluster-ip-range=10.0.0.0/16", "--disable-admission-plugins=ServiceAccount",
	}
	config := must(envtest.Configure(slices.Concat(common, f.directives["flags"], f.directives["coracle-flags"]), io.Discard))(t)
	server := must(coracle.Start(t.Context(), config))(t)
	t.Cleanup(func() { check(t, server.Close()) })
	return newClient(t, server.RESTConfig())
}

func renamed(kept recording, pairs []string) recording {
	if len(pairs) == 0 {
		return kept
	}
	names := strings.NewReplacer(pairs...)
	for i := range kept.Requests {
		r, a := &kept.Requests[i], &kept.Answers[i]
		r.Path, r.Body, a.Body = names.Replace(r.Path), names.Replace(r.Body), names.Replace(a.Body)
		// An earlier version may be deprecated, where the later one is not.
		a.Warnings = slices.DeleteFunc(a.Warnings, func(text string) bool {
			return names.Replace(text) != text && strings.Contains(text, " is deprecated in v1.")
		})
	}
	return kept
}

// dropField takes a field out of the bodies of answers.
func dropField(answers []answer, path string) {
	for i, a := range answers {
		body := decode([]byte(a.Body))
		unstructured.RemoveNestedField(body, strings.Split(path, ".")...)
		answers[i].Body = encode(body)
	}
}

// finding is one kind of difference, with its first example.
type finding struct {
	wrong   bool
	count   int
	example string
}

// judge compares Coracle's answers with a recording, and logs each kind of difference once, the wrong verdicts first.
func judge(t *testing.T, kept recording, answers []answer) (s score) {
	particulars := regexp.MustCompile(`\[[^]]*\]|"[^"]*"|\d+`)
	var findings []*finding
	byKind := map[string]*finding{}
	for i, got := range answers {
		want := kept.Answers[i]
		if want.Code == aborted && got.Code != aborted {
			continue // there is no verdict to agree with
		}
		found := differences(got, want)
		s.answers++
		if want.Code >= 300 {
			s.refusals++
		}
		switch {
		case got.Code != want.Code:
			s.wrong++
			found = append([]string{fmt.Sprintf("WRONG: %d, not %d", got.Code, want.Code)}, found...)
		case len(found) > 0:
			s.unlike++
		case !*showMessages || slices.Equal(got.Messages, want.Messages):
			continue
		}
		found = append(found[:min(len(found), 8)], compareSets("message", shorten(got.Messages), shorten(want.Messages))...)
		kind := particulars.ReplaceAllString(strings.Join(found[:min(len(found), 2)], " "), "")
		if byKind[kind] == nil {
			example := kept.Requests[i].What + "\n    " + strings.Join(found[:min(len(found), 12)], "\n    ")
			byKind[kind] = &finding{wrong: got.Code != want.Code, example: example}
			findings = append(findings, byKind[kind])
		}
		byKind[kind].count++
	}
	wrong := slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return !f.wrong })
	findings = slices.Concat(wrong, slices.DeleteFunc(findings, func(f *finding) bool { return f.wrong }))
	for _, f := range findings[:min(len(findings), *showAtMost)] {
		_, _ = fmt.Fprintf(t.Output(), "%d× %s\n", f.count, f.example)
	}
	return s
}

// shorten cuts the middle out of long messages, which is where they quote their value.
func shorten(messages []string) (short []string) {
	for _, message := range messages {
		if len(message) > 300 {
			message = message[:130] + " … " + message[len(message)-160:]
		}
		short = append(short, message)
	}
	return short
}

// TestTheComparisonCanFail gives the judge each kind of difference.
func TestTheComparisonCanFail(t *testing.T) {
	refused := answer{Code: 422, Causes: []string{"spec.a Invalid"}}
	accepted := answer{Code: 201, Body: `{"spec":{"a":1}}`}
	kept := recording{Requests: make([]request, 5), Answers: []answer{refused, refused, accepted, accepted, accepted}}
	got := judge(t, kept, []answer{
		accepted,
		{Code: 422, Causes: []string{"spec.b Invalid"}},
		{Code: 201, Body: `{"spec":{"a":2}}`},
		{Code: 201, Body: accepted.Body, Warnings: []string{"spec.a: deprecated"}},
		accepted,
	})
	if want := (score{answers: 5, refusals: 2, wrong: 1, unlike: 3}); got != want {
		t.Errorf("got %v; want %v", got, want)
	}
}
