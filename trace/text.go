package trace

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/printable"
)

const clockLayout = "15:04:05.000"

// String returns a line with the time, the code, the user and the action, and below it an indented line for each
// thing of note. It is safe to print on a terminal.
func (r Request) String() string {
	line := fmt.Sprintf("%s %d %s %s", r.Time.Local().Format(clockLayout), r.Code,
		describeUser(r.User, r.Impersonator, r.Agent), r.describe())
	if r.DryRun {
		line += ", dry run"
	}
	if r.Source == Client {
		line += ", " + milliseconds(r.Duration)
	} else {
		line += ", " + printable.Text(string(r.Source))
	}
	return strings.Join(append([]string{line}, r.notes()...), "\n    ")
}

func (r Request) notes() (notes []string) {
	for _, call := range r.Webhooks {
		notes = append(notes, printable.Text(
			fmt.Sprintf("%s webhook %s: %s, %s", call.Type, call.Name, call.Outcome, milliseconds(call.Duration))))
	}
	if r.Policy != "" {
		notes = append(notes, "denied by the policy "+printable.Text(r.Policy))
	}
	switch {
	case r.Missing != nil:
		notes = append(notes, "missing rule "+r.Missing.rule())
	case r.Conflict != nil:
		first := r.Conflict
		notes = append(notes, fmt.Sprintf("%s wrote first: %s at %s, revision %d",
			describeUser(first.User, first.Impersonator, first.Manager), printable.Text(first.Verb),
			first.Time.Local().Format(clockLayout), first.Revision))
	case r.Message != "":
		notes = append(notes, printable.Text(r.Message))
	}
	if r.Unchanged {
		notes = append(notes, "changed nothing")
	}
	if r.Incomplete {
		notes = append(notes, "some of its steps have failed")
	}
	if r.HotLoop > 0 {
		notes = append(notes, fmt.Sprintf("hot loop: %d times in a row", r.HotLoop))
	}
	return notes
}

func describeUser(name, impersonator, agent string) string {
	text := printable.Text(cmp.Or(name, "(unauthenticated)"))
	if impersonator != "" {
		text = printable.Text(impersonator) + " as " + text
	}
	if agent != "" {
		text += " (" + printable.Text(agent) + ")"
	}
	return text
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// describe names the object as kubectl does.
func (a Action) describe() string {
	object := cmp.Or(a.URL, a.Resource)
	if a.Group != "" {
		object += "." + a.Group
	}
	for _, part := range []string{a.Name, a.Subresource} {
		if part != "" {
			object += "/" + part
		}
	}
	// RBAC judges a request for a namespace as one inside it.
	if a.Namespace != "" && (a.Group != "" || a.Resource != "namespaces") {
		object += " in " + a.Namespace
	}
	return printable.Text(a.Verb + " " + object)
}

// rule returns where the action needs a rule, and that rule in YAML.
func (a Action) rule() string {
	if a.URL != "" {
		return fmt.Sprintf("in a ClusterRole: {nonResourceURLs: [%q], verbs: [%q]}", a.URL, a.Verb)
	}
	place, resource, names := "in a ClusterRole", a.Resource, ""
	if a.Namespace != "" {
		place = "in the namespace " + printable.Text(a.Namespace)
	}
	if a.Subresource != "" {
		resource += "/" + a.Subresource
	}
	if a.Name != "" {
		names = fmt.Sprintf(", resourceNames: [%q]", a.Name)
	}
	return fmt.Sprintf("%s: {apiGroups: [%q], resources: [%q], verbs: [%q]%s}", place, a.Group, resource, a.Verb, names)
}
