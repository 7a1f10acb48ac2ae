package test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

const teifi = "/apis/example.coracle.dev/v1/namespaces/default/boats/teifi"

func TestHistoryAndUndoCommands(t *testing.T) {
	t.Parallel()
	config := coracle.Config{DataDir: t.TempDir(), Apply: []string{quickstart(t)}}
	first, c := ownServer(t, config)
	original := c.expect(200, "GET", teifi, "").version()
	c.expect(200, "PATCH", teifi, "spec: {seats: 2}", mergePatch)
	c.expect(200, "PATCH", teifi, `{"spec": {"seats": 3}, "metadata": {"annotations": {"note": "\u001b[2J"}}}`, mergePatch)
	check(t, first.Close())
	config.Apply = nil
	_, c = ownServer(t, config)
	seats := func() int64 { return c.expect(200, "GET", teifi, "").get("spec.seats").Int() }

	shown := c.mustCoracle("history", "bt/teifi")
	contains(t, shown, "created by system:apiserver", "updated by coracle-admin (patch)", "-   seats: 2\n+   seats: 3")
	equal(t, "managedFields or an escape is shown", strings.Contains(shown, "managedFields") || strings.Contains(shown, "\x1b"), false)
	contains(t, c.mustCoracle("history", "Boat", "teifi", "--limit=1"), "There are older revisions; add --before")
	largest := fmt.Sprint("--limit=", math.MaxInt)
	equal(t, "with the largest limit", c.mustCoracle("history", "bt/teifi", largest), shown)
	equal(t, "in JSON", gjson.Get(c.mustCoracle("history", "bt/teifi", largest, "-o", "json"), "revisions.#").Int(), 3)
	contains(t, c.mustCoracle("get", "boats", largest), "teifi")
	feed := must(must(history.New(c.config))(t).Feed(t.Context(), history.FeedOptions{
		Resource: "boats.example.coracle.dev", Namespace: "default", Name: "teifi", NewestFirst: true, Limit: math.MaxInt,
	}))(t)
	equal(t, "changes in the feed", len(feed.Changes), 3)

	output, status := c.coracle("n\n", "undo", "boat/teifi")
	contains(t, output, "-   seats: 3\n+   seats: 2", "nothing was changed")
	equal(t, "status after a no", status, 1)
	equal(t, "after a no", seats(), 3)
	events := c.watch("/apis/example.coracle.dev/v1/boats?watch=1&resourceVersion=" + c.expect(200, "GET", teifi, "").version())
	c.coracle("y\n", "undo", "boat/teifi")
	equal(t, "what a watcher sees", events.expect("MODIFIED teifi").Get("object.spec.seats").Int(), 2)
	c.mustCoracle("undo", "boat/teifi", "--to", original, "--yes")
	equal(t, "at the first revision", seats(), 1)

	c.expect(200, "PATCH", teifi+"/status", "status: {afloat: true}", mergePatch)
	c.expect(200, "DELETE", crdsPath+"/boats.example.coracle.dev", "")
	c.awaitGone(crdsPath + "/boats.example.coracle.dev")
	equal(t, "verbs, after the CRD has gone", gjson.Get(c.mustCoracle("history", "boats.example.coracle.dev/teifi", "-o", "json"), "revisions.#.verb|@ugly").Raw,
		`["patch","patch","patch","undo","undo","patch","delete"]`)
	output, _ = c.coracle("", "undo", "boats.example.coracle.dev/teifi", "--yes")
	contains(t, output, "undo crd/boats.example.coracle.dev first")
	contains(t, c.mustCoracle("undo", "crd/boats.example.coracle.dev", "--yes"), "restore 2 objects of boats.example.coracle.dev", "Undone: 3 steps")
	equal(t, "the status", c.expect(200, "GET", teifi, "").get("status.afloat").Bool(), true)

	for problem, args := range map[string][]string{
		"as TYPE/NAME": {"undo", "boat"}, `no type "raft"`: {"history", "raft/a"}, "history reaches back to the first write": {"history", "boat/none"},
		"keep no history": {"history", "lease/a"}, "has no revision 99999": {"undo", "boat/teifi", "--to=99999"},
	} {
		output, status := c.coracle("", args...)
		contains(t, output, problem)
		equal(t, problem+": status", status, 1)
	}
}

const pastOfDefault = "/coracle/v1/namespaces/default"

func TestUndoIsAnOrdinaryWrite(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{Apply: []string{quickstart(t)}})
	const past = pastOfDefault + "/boats.example.coracle.dev/teifi"
	planned := c.expect(200, "PATCH", teifi, "spec: {seats: 2}", mergePatch).version()
	latest := c.expect(200, "PATCH", teifi, "spec: {seats: 3}", mergePatch).version()
	c.expect(409, "POST", past+"/undo?latest="+planned, "")
	c.expect(400, "POST", past+"/undo", "")

	const ann = "Impersonate-User: ann"
	grant := func(name, rule string) {
		const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default"
		c.expect(201, "POST", rbac+"/roles", fmt.Sprintf(`{metadata: {name: %s}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [%s]}]}`, name, rule))
		c.expect(201, "POST", rbac+"/rolebindings", fmt.Sprintf("{metadata: {name: %s}, roleRef: {kind: Role, name: %[1]s}, subjects: [{kind: User, name: ann}]}", name))
	}
	grant("read", "get, list, watch")
	contains(t, c.expect(403, "GET", past+"/history", "", ann).get("message").Str, `cannot history resource "boats"`)
	grant("look-back", "history")
	c.expect(200, "GET", past+"/history", "", ann)
	c.expect(403, "GET", "/coracle/v1/namespaces/default/history", "", ann)
	contains(t, c.expect(403, "POST", past+"/undo?latest="+latest, "", ann).get("message").Str, "cannot update")

	c.expect(200, "PATCH", crdsPath+"/boats.example.coracle.dev",
		"[{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/seats/enum, value: [1, 3]}]", jsonPatch)
	contains(t, c.expect(422, "POST", past+"/undo?latest="+latest, "").get("message").Str, "spec.seats")
}

func TestHistoryMasksSecrets(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const secret = defaultNamespace + "/secrets/s"
	c.expect(201, "POST", defaultNamespace+"/secrets",
		"{metadata: {name: s, annotations: {kubectl.kubernetes.io/last-applied-configuration: b25l}}, data: {kept: a2VwdA==, key: b25l}}")
	latest := c.expect(200, "PATCH", secret, "data: {key: dHdv}", mergePatch).version()
	masked := c.expect(200, "GET", pastOfDefault+"/secrets/s/history", "")
	equal(t, "masked", masked.get("revisions.#.object.data.[kept,key]").Raw, `[["(masked value 1)","(masked value 2)"],["(masked value 1)","(masked value 4)"]]`)
	plan := c.expect(200, "GET", pastOfDefault+"/secrets/s/undo", "")
	equal(t, "a value is shown", strings.Contains(string(masked.body)+string(plan.body), "b25l"), false)
	equal(t, "asked for", c.expect(200, "GET", pastOfDefault+"/secrets/s/history?showSecrets=true", "").get("revisions.#.object.data.key").Raw, `["b25l","dHdv"]`)
	c.expect(200, "POST", pastOfDefault+"/secrets/s/undo?latest="+latest, "")
	equal(t, "undone", c.expect(200, "GET", secret, "").get("data.key").Str, "b25l")
}

func TestHistoryKeepsToItsWindowAndItsSize(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]coracle.Config{"none": {History: coracle.NoHistory}, "short": {History: time.Millisecond}, "small": {HistoryBytes: 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config.DataDir, config.WatchWindow = t.TempDir(), 100*time.Millisecond
			_, c := ownServer(t, config)
			c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: a}")
			c.expect(200, "PATCH", defaultNamespace+"/configmaps/a", "data: {k: v}", mergePatch)
			eventually(t, "the first state has gone", func() bool {
				return c.do("GET", pastOfDefault+"/configmaps/a/history", "").get("revisions.#").Int() == 1
			})
			contains(t, c.expect(410, "GET", pastOfDefault+"/configmaps/a/undo", "").get("message").Str, "history reaches back to 20")
		})
	}
}

func TestHistoryOutlastsTheWatchWindowOnEveryReplica(t *testing.T) {
	t.Parallel()
	config := coracle.Config{Store: emptyDatabase(t), WatchWindow: 100 * time.Millisecond}
	_, a := ownServer(t, config)
	_, b := ownServer(t, config)
	const maps = defaultNamespace + "/configmaps"
	created := a.expect(201, "POST", maps, "metadata: {name: a}")
	b.expect(200, "PATCH", maps+"/a", "data: {k: v}", mergePatch)
	a.expect(200, "DELETE", maps+"/a", "")
	eventually(t, "the watch window has passed", func() bool {
		return b.do("GET", maps+"?resourceVersionMatch=Exact&resourceVersion="+created.version(), "").code == 410
	})
	page := a.expect(200, "GET", pastOfDefault+"/configmaps/a/history", "")
	equal(t, "operations", page.get("revisions.#.operation").Raw, `["created","updated","deleted"]`)
	equal(t, "from the other replica", string(b.expect(200, "GET", pastOfDefault+"/configmaps/a/history", "").body), string(page.body))
}

func TestProtection(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widgets := c.widgets()
	owner := c.expect(201, "POST", widgets, c.widget("owner", "", ""))
	owned := fmt.Sprintf(`"ownerReferences":[{"apiVersion":"%s/v1","kind":"Widget","name":"owner","blockOwnerDeletion":true,"uid":%s}]`, c.group(), owner.get("metadata.uid").Raw)
	c.expect(201, "POST", widgets, c.widget("safe", owned+`,"annotations":{"coracle.dev/protect":"true"}`, ""))
	c.expect(201, "POST", widgets, c.widget("plain", owned+`,"annotations":{"coracle.dev/protect":"false"}`, ""))
	for _, path := range []string{widgets + "/safe", widgets + "?fieldSelector=metadata.name%3Dsafe", crdsPath + "/widgets." + c.group(), "/api/v1/namespaces/" + c.id} {
		contains(t, c.expect(403, "DELETE", path, "").get("message").Str, `kubectl annotate widgets.`+c.group()+` "safe" coracle.dev/protect- -n `+c.id)
	}
	c.expect(200, "DELETE", widgets+"/owner?propagationPolicy=Foreground", "")
	c.awaitGone(widgets + "/owner")
	equal(t, "left by the collector", c.expect(200, "GET", widgets, "").get("items.#.metadata.name").Raw, `["safe"]`)
	c.expect(200, "PATCH", widgets+"/safe", "metadata: {annotations: null}", mergePatch)
	c.awaitGone(widgets + "/safe")
}
