package console

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

// markup would add an element, or leave an attribute. It has no slash, so that it can be the name of a role.
const markup = `"'><img id=injected src=x onerror=alert(1)>&amp;`

const markedUp = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.example.com}
spec:
  group: example.com
  names: {kind: Note, plural: notes}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    deprecated: true
    deprecationWarning: MARKUP
    additionalPrinterColumns: [{name: MARKUP, description: MARKUP, type: string, jsonPath: .text}]
    schema:
      openAPIV3Schema:
        type: object
        description: MARKUP
        x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations: [{rule: "!has(self.refused)", message: MARKUP}]
        properties: {refused: {type: boolean}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: MARKUP}
`

const markedUpObjects = `
apiVersion: example.com/v1
kind: Note
metadata:
  name: note
  annotations: {text: MARKUP}
  finalizers: [example.com/slow]
  ownerReferences: [{apiVersion: v1, kind: MARKUP, name: MARKUP, uid: MARKUP}]
text: MARKUP
MARKUP: 1
status:
  conditions:
  - {type: MARKUP, status: MARKUP, reason: MARKUP, message: MARKUP, lastTransitionTime: MARKUP}
`

const markedUpEvent = `
apiVersion: v1
kind: Event
metadata: {name: event}
involvedObject: {uid: UID, namespace: default}
reason: MARKUP
message: MARKUP
source: {component: MARKUP}
`

// staysText waits for the markup as the text of an element, and checks that it has become nothing else.
func (p *page) staysText(selectors ...string) {
	p.t.Helper()
	for _, selector := range selectors {
		p.sees(selector, "<img id=injected src=x onerror=alert(1)>&amp;")
	}
	equal(p.t, "the number of injected elements", evaluate[int](p, `return document.querySelectorAll("#injected, [onerror]").length`), 0)
}

func TestMarkupInEveryFieldStaysText(t *testing.T) {
	c := start(t, coracle.Config{})
	mallory := c.colleague(markup)
	apply := func(manifests string) {
		quoted := "'" + strings.ReplaceAll(markup, "'", "''") + "'"
		mallory.apply(strings.ReplaceAll(manifests, "MARKUP", quoted), "--server-side", "--field-manager", markup)
	}
	p := mallory.open("requests")
	p.sees("[data-state=empty]")
	apply(markedUp)
	apply(markedUpObjects)
	// kubectl prints the warning too.
	uid := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(c.field("note/note", ".metadata.uid"))
	apply(strings.Replace(markedUpEvent, "UID", uid, 1))
	if _, err := c.user("stranger "+markup).tryKubectl("", "get", "role", markup); err == nil {
		t.Fatal("a stranger has read a role")
	}
	p.staysText(".caller", "tbody th", ".requests .person", ".requests code", ".remark")

	const note = "resource=notes.example.com&namespace=default&name=note"
	p.visit("table?resource=notes.example.com")
	p.staysText("thead th", "tbody td", ".warnings")
	p.visit("table?resource=roles.rbac.authorization.k8s.io&ns=default")
	p.press("tbody a", markup)
	p.staysText("h1")
	p.visit("object?" + note)
	p.staysText(".facts code", "td .badge", ".stack .stack td")
	p.visit("object?" + note + "&tab=yaml")
	p.staysText(".yaml .text", ".yaml .owners", ".description", ".inspector li")
	p.visit("object?" + note + "&tab=revisions")
	p.staysText(".person", ".diff")
	p.visit("object?" + note + "&tab=edit")
	p.rewrite("kind: Note", "kind: Note\nrefused: true")
	p.press("button", "Review")
	p.staysText("main .notice")
	p.press("button", "Discard")

	c.kubectl("delete", "note", "note", "--wait=false")
	p.visit("graph?" + note)
	p.staysText(".inspector li")
	p.visit("graph?ns=default&alone=true")
	p.staysText(".node .name")
	p.visit("timeline?by=" + url.QueryEscape(markup))
	p.press(".act summary", "created 2 objects")
	p.staysText(".legend", ".act .person", ".act .tool", ".act code")
	p.press(".act:last-child > button", "Undo")
	p.staysText("dialog h2", "dialog code")
	p.press("dialog footer button")

	for _, view := range []string{"table?resource=", "timeline?since=", "objects?at=", "graph?resource=pods&name="} {
		p.visit(view + url.QueryEscape(markup))
		p.staysText("main")
	}
}
