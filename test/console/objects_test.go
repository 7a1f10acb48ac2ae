package console

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/coracle/coracle"
)

const (
	boats = "resource=boats.example.coracle.dev"
	teifi = boats + "&namespace=default&name=teifi"
)

func TestATableIsFilteredSortedAndPagedByTheServer(t *testing.T) {
	c := start(t, coracle.Config{})
	var fleet strings.Builder
	for i := range 118 {
		fleet.WriteString(boat(fmt.Sprintf("b%03d", i), 200-i))
	}
	c.apply(fleet.String(), "--server-side")
	p := c.open("objects")
	p.sees(".kinds a", "Boat120")
	p.shoot("kinds")
	p.press(".kinds a", "Boat")
	p.sees(".heading", "120 in all")
	equal(t, "the columns", p.texts("thead th"), "Namespace|Name|Hull|Seats|Age")
	p.press("a", "Next")
	p.sees("tbody tr:first-child", "b050")
	p.press("a", "Next")
	p.sees("tbody tr:last-child", "teifi")
	p.press("a", "Previous")
	p.sees("tbody tr:first-child", "b050")

	p.press("thead a", "Seats")
	p.sees("tbody tr:first-child", "teifi")
	p.press("thead a", "Seats")
	p.sees("tbody tr:first-child", "b000")
	p.submit("input[name=where]", "object.spec.seats < 85")
	p.sees(".heading", "4 in all")
	p.do(chromedp.Reload())
	p.sees(".pager", "in a scan")
	equal(t, "the matches, after a reload", p.texts("tbody th"), "b116|b117|severn|teifi")
	p.shoot("table")

	p.submit("input[name=where]", "object.spec.seats > 1000")
	p.sees("[data-state=empty]", "No Boat matches")
	p.submit("input[name=where]", "object.spec.seats <")
	p.sees("[data-state=invalid]", "where")
	p.visit("table?ns=default&sortBy=.metadata.name&" + boats)
	p.sees("tbody tr:first-child", "b000")
	p.lacks("in a scan")
	p.press("thead a", "Name")
	p.sees("tbody tr:first-child", "teifi")
	p.visit("table?resource=ships")
	p.sees("[data-state=missing]", "ships")
}

func TestAnObjectShowsWhoOwnsEachFieldAndWhatItMeans(t *testing.T) {
	c := start(t, coracle.Config{Simulate: true})
	c.kubectl("create", "deployment", "web", "--image=app")
	c.kubectl("rollout", "status", "deployment/web")
	c.apply("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, image: 'app:2'}]}}}}",
		"--server-side", "--force-conflicts", "--field-manager=releaser")
	c.kubectl("rollout", "status", "deployment/web")

	p := c.open("object?resource=deployments.apps&namespace=default&name=web")
	p.sees(".facts", "ready")
	p.sees("tr", "Available", "True", "MinimumReplicasAvailable")
	p.sees("tr", "ScalingReplicaSet")
	p.shoot("overview")

	p.press(".tabs a", "YAML")
	p.sees(".yaml > div", "image: app:2")
	owners := func(line string) string {
		return evaluate[string](p, `return [...find(".yaml > div", args)[0].querySelectorAll("bdi")].map(name => name.textContent).sort().join()`, line)
	}
	equal(t, "the image's owners", owners("image: app:2"), "releaser")
	equal(t, "the pull policy's owners", owners("imagePullPolicy"), "kubectl-create")
	equal(t, "the owners of a label in an atomic selector", owners("matchLabels"), "kubectl-create")
	equal(t, "the UID's owners", owners("uid:"), "")

	p.focus(".yaml")
	for p.texts("[aria-selected] .key") != "image" {
		p.do(chromedp.KeyEvent(kb.ArrowDown))
	}
	p.sees(".inspector", ".spec.template.spec.containers[0].image", "Container image name", "releaser", "Apply")
	p.shoot("yaml")
}

func TestAnEditIsTriedFirstAndAConflictLosesNoTyping(t *testing.T) {
	c := start(t, coracle.Config{})
	p := c.open("object?" + teifi + "&tab=edit")
	for _, mistake := range [][2]string{{"seats: 0", "spec.seats"}, {"sails: 1", "unknown field"}, {"seats: [", "YAML"}} {
		p.rewrite("seats: 1", mistake[0])
		p.press("button", "Review")
		p.sees(".notice", mistake[1], "Your text is kept")
		p.rewrite(mistake[0], "seats: 1")
	}
	// That number does not fit in a float.
	p.rewrite("seats: 1", "seats: 9007199254740993 # for the regatta")
	p.press(".tabs a", "Overview")
	p.sees(".facts")
	p.press(".tabs a", "Edit")
	p.press("button", "Review")
	p.sees(".added", "seats: 9007199254740993")
	p.shoot("edit")
	equal(t, "the seats after the dry run", c.field("boat/teifi", ".spec.seats"), "1")

	typed := p.typed()
	c.kubectl("patch", "boat", "teifi", "--type=merge", "-p", `{"spec":{"seats":4,"hull":"hide"}}`)
	p.press("button", "Save")
	p.sees(".notice", "Nothing was saved", ".spec.seats")
	p.sees(".added", "hull: hide")
	p.shoot("conflict")
	equal(t, "the text after the conflict", p.typed(), typed)
	equal(t, "the seats after the conflict", c.field("boat/teifi", ".spec.seats"), "4")

	p.press("button", "Use my values")
	p.sees(".removed", "seats: 4")
	c.kubectl("label", "boat", "teifi", "river=teifi")
	p.press("button", "Save")
	p.sees(".yaml > div", "seats: 9007199254740993", "coracle-console")
	equal(t, "the merged object", c.kubectl("get", "boat/teifi", "-o", "jsonpath={.spec.seats} {.spec.hull} {.metadata.labels.river}"),
		"9007199254740993 hide teifi")

	p.press(".tabs a", "Edit")
	p.rewrite("hull: hide", "hull: canvas")
	typed = p.typed()
	c.kubectl("delete", "boat", "teifi")
	c.apply(boat("teifi", 2))
	p.press("button", "Review")
	p.sees(".notice", "another has its name")
	equal(t, "the text after the object has gone", p.typed(), typed)
	p.press("button", "Discard")
	p.await(`return document.querySelector("textarea")?.value.includes("seats: 2") === true`)
}

func TestASecretStaysMaskedUntilAskedFor(t *testing.T) {
	c := start(t, coracle.Config{})
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: " + value + "}}"
	}
	c.apply(secret("hunter-one"))
	c.apply(secret("hunter-two"))
	encoded := base64.StdEncoding.EncodeToString([]byte("hunter-two"))
	const key = "resource=secrets&namespace=default&name=key"

	p := c.open("timeline?resource=secrets")
	masked := func() { p.lacks("hunter", encoded[:8]) }
	p.press(".act summary", "updated")
	p.sees(".diff", "masked")
	p.press(".act > button", "Undo")
	p.sees("dialog .diff", "masked")
	masked()
	p.press("dialog button", "Cancel")
	p.press("button", "Show values")
	p.sees(".diff", encoded)

	for view, content := range map[string]string{
		"table?resource=secrets&wide=true":        "tbody tr",
		"graph?" + key:                            ".node",
		"object?" + key:                           ".facts",
		"object?" + key + "&tab=yaml&reveal=true": ".yaml",
		"object?" + key + "&tab=revisions":        ".diff",
		"object?" + key + "&tab=edit":             "[data-state=masked]",
	} {
		p.visit(view)
		p.sees(content)
		masked()
	}

	p.visit("object?" + key + "&tab=yaml&ns=default")
	p.press("button", "Show values")
	p.sees(".yaml", encoded)
	p.press(".tabs a", "Edit")
	p.rewrite("password: "+encoded, "password: bmV3")
	p.press("button", "Review")
	p.press("button", "Save")
	p.sees(".yaml", "password: bmV3")
	p.visit("objects")
	p.visit("object?" + key + "&tab=yaml")
	p.sees(".yaml", "password: (masked)")

	// A Secret of the same name in another namespace is another object, and to visit it is to leave this one.
	c.apply(secret("hunter-two"), "--namespace=kube-public")
	p.press("button", "Show values")
	p.sees(".yaml", "password: bmV3")
	p.visit("object?resource=secrets&namespace=kube-public&name=key&tab=yaml")
	p.sees(".yaml", "namespace: kube-public", "password: (masked)")
	evaluate[bool](p, `history.back(); return true`)
	p.sees(".yaml", "namespace: default", "password: (masked)")
}
