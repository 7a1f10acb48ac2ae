package test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"
)

var record = flag.Bool("record", false, "write kube-apiserver's answers into the scenario files")

// TestScenarios replays the files of testdata/scenarios, whose README has their format.
func TestScenarios(t *testing.T) {
	t.Parallel()
	for _, file := range must(filepath.Glob("testdata/scenarios/*.txt"))(t) {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			text := string(must(os.ReadFile(file))(t))
			if *record {
				t.Parallel()
				steps := parseScenario(text)
				newPlayer(must(shared.reference())(t).client(t)).play(steps, func(s *step, got []string) { s.want = got })
				check(t, os.WriteFile(file, []byte(formatScenario(steps)), 0o600))
				return
			}
			onEachServer(t, func(t *testing.T, c *client) {
				newPlayer(c).play(parseScenario(text), func(s *step, got []string) {
					if diff := cmp.Diff(readable(s.want), readable(got)); diff != "" {
						t.Errorf("%s:%d: %s (-recorded +got):\n%s", file, s.line, s.request, diff)
					}
				})
			})
		})
	}
}

// readable spreads JSON over lines, for a diff.
func readable(lines []string) []string {
	var spread []string
	for _, line := range lines {
		if gjson.Valid(line) && strings.ContainsAny(line[:1], "[{") {
			line = strings.TrimSpace(gjson.Get(line, `@pretty:{"indent":" "}`).Raw)
		}
		spread = append(spread, strings.Split(line, "\n")...)
	}
	return spread
}

// step is one request of a scenario, and the answer that kube-apiserver gave.
type step struct {
	line    int
	before  []string // comments and blank lines
	request string
	headers []string
	body    []string
	want    []string
}

func parseScenario(text string) []*step {
	var steps []*step
	var pending []string
	for i, line := range strings.Split(strings.TrimSpace(text), "\n") {
		first, _, _ := strings.Cut(line, " ")
		switch {
		case line == "" || first == "#":
			pending = append(pending, line)
		case slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, first):
			steps, pending = append(steps, &step{line: i + 1, before: pending, request: line}), nil
		case first == "<":
			steps[len(steps)-1].want = append(steps[len(steps)-1].want, line[2:])
		case first == ">":
			steps[len(steps)-1].headers = append(steps[len(steps)-1].headers, line[2:])
		default:
			steps[len(steps)-1].body = append(steps[len(steps)-1].body, line)
		}
	}
	return steps
}

func formatScenario(steps []*step) string {
	var out strings.Builder
	write := func(prefix string, lines ...string) {
		for _, line := range lines {
			out.WriteString(prefix + line + "\n")
		}
	}
	for _, s := range steps {
		write("", s.before...)
		write("", s.request)
		write("> ", s.headers...)
		write("", s.body...)
		write("< ", s.want...)
	}
	return out.String()
}

// player runs one scenario.
type player struct {
	*client
	normalizer normalizer
	variables  map[string]string
}

func newPlayer(c *client) *player {
	c.createNamespace(c.id)
	return &player{client: c, normalizer: normalizer{revisions: map[string]string{}}, variables: map[string]string{
		"NS": c.id, "G": c.group(), "CRDS": crdsPath, "CORE": "/api/v1/namespaces/" + c.id, "API": "/apis/" + c.group() + "/v1/namespaces/" + c.id,
	}}
}

func (p *player) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if value, known := p.variables[name]; known {
			return value
		}
		return "$" + name
	})
}

func (p *player) play(steps []*step, report func(s *step, got []string)) {
	for _, s := range steps {
		report(s, p.run(s))
	}
}

func (p *player) run(s *step) []string {
	words := strings.Fields(p.expand(s.request))
	options := map[string]string{}
	for _, word := range words[2:] {
		name, value, _ := strings.Cut(strings.TrimPrefix(word, "+"), "=")
		options[name] = value
	}
	has := func(name string) bool { _, set := options[name]; return set }
	var headers []string
	for _, header := range s.headers {
		headers = append(headers, p.expand(header))
	}
	for name, mediaType := range map[string]string{
		"merge": "merge-patch+json", "json": "json-patch+json", "strategic": "strategic-merge-patch+json", "apply": "apply-patch+yaml", "yaml": "yaml",
	} {
		if has(name) {
			headers = append(headers, "Content-Type: application/"+mediaType)
		}
	}
	if has("table") {
		headers = append(headers, acceptTable)
	}
	if has("as") {
		headers = append(headers, "Impersonate-User: "+options["as"])
	}
	body := p.expand(strings.Join(s.body, "\n"))
	if body != "" && !has("raw") && !has("yaml") && !has("apply") && !json.Valid([]byte(body)) {
		body = string(must(yaml.YAMLToJSON([]byte(body)))(p.t))
	}
	var got answer
	answered := false
	defer func() {
		if !answered {
			p.t.Logf("the last answer at line %d: %s", s.line, got)
		}
	}()
	eventually(p.t, s.request+" has its answer", func() bool {
		got = must(p.try(words[0], words[1], body, headers...))(p.t)
		path, value, _ := strings.Cut(options["until"], ":")
		return !has("until") || path == strconv.Itoa(got.code) || (value != "" && got.get(path).String() == value)
	})
	answered = true
	if has("served") {
		if got.code >= 400 {
			p.t.Fatalf("%s: %s", s.request, got)
		}
		p.awaitServed(got.get("@this"))
	}
	p.remember(got, options["save"])
	p.normalizer.keepFields = has("fields")
	return p.describe(got, options["show"], has("code") || has("served"), has("causes"))
}

func (p *player) remember(got answer, name string) {
	for variable, path := range map[string]string{"RV": "metadata.resourceVersion", "UID": "metadata.uid", "CONTINUE": "metadata.continue"} {
		if value := got.get(path).Str; value != "" {
			p.variables[variable] = value
			if name != "" {
				p.variables[name+"_"+variable] = value
			}
		}
	}
}

func (p *player) describe(got answer, show string, codeOnly, causesOnly bool) []string {
	lines := []string{strconv.Itoa(got.code)}
	for _, warning := range slices.Sorted(slices.Values(got.header.Values("Warning"))) {
		lines = append(lines, "Warning: "+p.normalizer.text(warning))
	}
	switch {
	case causesOnly && got.code == 422:
		var causes []string
		for _, cause := range got.get("details.causes").Array() {
			causes = append(causes, cause.Get("field").Str+" "+cause.Get("reason").Str)
		}
		lines = append(lines, slices.Compact(slices.Sorted(slices.Values(causes)))...)
	case codeOnly && got.code >= 400:
		lines[0] = strings.TrimSpace(lines[0] + " " + got.get("reason").Str)
	case codeOnly:
	case show != "" && got.code < 400:
		lines = append(lines, gjson.Get(p.normalizer.json(got.body), "["+show+"]").Raw)
	default:
		lines = append(lines, p.normalizer.json(got.body))
	}
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(strings.ReplaceAll(line, p.group(), "$G"), p.id, "$NS")
	}
	return lines
}
