package test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

// wholeFeed reads all pages.
func wholeFeed(t *testing.T, past *history.Client, options history.FeedOptions) (changes []history.Change) {
	t.Helper()
	for more := true; more; more = options.Continue != "" {
		page := must(past.Feed(t.Context(), options))(t)
		equal(t, "a page is incomplete", page.Incomplete, false)
		changes, options.Continue = append(changes, page.Changes...), page.Continue
	}
	return changes
}

func describeChanges(changes []history.Change) string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, strings.Join(append([]string{string(change.Operation), change.Name}, change.Fields...), " "))
	}
	return strings.Join(lines, ", ")
}

func TestTheFeedShowsWhoChangedWhat(t *testing.T) {
	t.Parallel()
	onEachStoreOfHistory(t, func(t *testing.T, c *client, past *history.Client) {
		const ann, configMaps = "Impersonate-User: ann", defaultNamespace + "/configmaps"
		widgets := c.widgets()
		c.allow("", "ann", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
		since := c.presentMoment()
		owner := c.expect(201, "POST", configMaps, "metadata: {name: owner}")
		c.expect(201, "POST", configMaps,
			fmt.Sprintf("metadata: {name: child, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %s}]}", owner.get("metadata.uid").Raw))
		c.expect(201, "POST", widgets, c.widget("w", "", `"size":1`))
		c.expect(200, "PATCH", widgets+"/w/status", "status: {ready: true}", mergePatch)
		edit := c.expect(200, "PATCH", widgets+"/w?fieldManager=editor", "spec: {size: 2, note: hi}", mergePatch, ann).version()
		c.expect(201, "POST", "/apis/coordination.k8s.io/v1/namespaces/default/leases", "metadata: {name: lease}")
		c.expect(200, "DELETE", configMaps+"/owner", "", ann, "User-Agent: broom/1.0")
		c.awaitGone(configMaps + "/child")

		const ofAnn = "updated w spec.note spec.size, deleted owner, deleted child"
		for want, options := range map[string]history.FeedOptions{
			"created owner, created child, created w, " + ofAnn:                      {Limit: 2},
			"deleted child, deleted owner, created child, created owner":             {Namespace: "default", NewestFirst: true, Limit: 3},
			"created w, updated w status, updated w spec.note spec.size":             {Resource: "widgets." + c.group(), Status: true},
			"created owner, created child, created w, updated w spec.note spec.size": {Until: history.Moment(edit)},
			"created child, deleted child":                                           {Resource: "configmaps", Name: "child"},
			ofAnn:                                                                    {By: "ann", Limit: 1},
			"":                                                                       {By: "nobody"},
		} {
			options.Since = since
			equal(t, fmt.Sprintf("%+v", options), describeChanges(wholeFeed(t, past, options)), want)
		}
		changes := wholeFeed(t, past, history.FeedOptions{Since: since, By: "ann"})
		edited, root, cascaded := changes[0], changes[1], changes[2]
		equal(t, "the edit", fmt.Sprint(edited.User, " ", edited.Impersonator, " ", edited.Manager, " ", edited.Transaction), "ann coracle-admin editor "+edit)
		equal(t, "the cascade", fmt.Sprint(cascaded.BegunBy.Object, cascaded.BegunBy.Author, cascaded.BegunBy.Revision, cascaded.Deletion),
			fmt.Sprint(&root.Ref, root.Author, root.Revision, root.Deletion))
		equal(t, "the tool of the delete", root.Manager, "broom")
		equal(t, "the delete has an audit id", root.AuditID != "", true)
		equal(t, "since a time", describeChanges(wholeFeed(t, past, history.FeedOptions{Since: history.AtTime(edited.Time)})), "deleted owner, deleted child")
		equal(t, "by the impersonator", len(wholeFeed(t, past, history.FeedOptions{Since: since, By: "coracle-admin"})), 6)
	})
}

func TestTheFeedCommand(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	widgets := c.widgets()
	c.allow("", "ann", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	c.expect(201, "POST", widgets, c.widget("w", "", ""))
	c.expect(200, "PATCH", widgets+"/w/status", "status: {ready: true}", mergePatch)
	c.expect(201, "POST", defaultNamespace+"/secrets", "{metadata: {name: s}, data: {k: b25l}}")
	c.expect(201, "POST", rbacPath+"/clusterroles", `{"metadata": {"name": "odd\u001b[2J\tname"}}`)
	c.expect(200, "DELETE", "/api/v1/namespaces/"+c.id, "", "Impersonate-User: ann")
	c.awaitGone("/api/v1/namespaces/" + c.id)

	output := c.mustCoracle("history", "-A", "--since", "1d")
	contains(t, output, "coracle-admin as ann", "follows from the delete of namespaces/"+c.id, "secrets/s in default", "status-only write")
	equal(t, "a value or an escape is shown", strings.Contains(output, "b25l") || strings.Contains(output, "\x1b"), false)
	contains(t, c.mustCoracle("history", "widgets", "-n", c.id, "--limit", "1"), "There may be older changes", "deleted")
	contains(t, c.mustCoracle("history", "widget/w", "-n", c.id), "It follows from the delete of namespaces/"+c.id)
	contains(t, c.mustCoracle("history", "--by", "nobody"), "No such changes")
	for problem, args := range map[string][]string{
		"an age such as": {"history", "--since", "yesterday"}, "is before since": {"history", "--since", "5", "--until", "3"},
		"has no revision": {"history", "--since", "99999"}, "keep no history": {"history", "leases"},
		"is in the future": {"undo", "--since", "2199-01-01"}, "say what to undo": {"undo", "--by", "ann"}, "no change with the revision": {"undo", "--transaction", "99999"},
	} {
		output, status := c.coracle("", args...)
		contains(t, output, problem)
		equal(t, problem+": status", status, 1)
	}
	for _, query := range []string{"continue=1.2", "after=2h", "limit=-1", "resource=%00", "follow=true&until=3"} {
		c.expect(400, "GET", "/coracle/v1/changes?"+query, "")
	}
	tooLarge := c.expect(400, "GET", "/coracle/v1/changes?limit=2147483648", "")
	contains(t, tooLarge.get("message").Str, "from 0 to 2147483647")
	c.expect(400, "POST", "/coracle/v1/undo/plan", "selection: {since: 1h, user: ann}")
	c.expect(400, "POST", "/coracle/v1/undo", "selection: {since: 1h}")
}

func TestTheFeedAndBulkUndoKeepToTheCallersRights(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const team = "/api/v1/namespaces/team"
	c.createNamespace("team")
	c.expect(201, "POST", team+"/configmaps", "metadata: {name: of-the-last-tenant}")
	c.expect(200, "DELETE", team, "")
	c.awaitGone(team)
	c.createNamespace("team")
	c.allow("team", "ann", `{apiGroups: [""], resources: [configmaps], verbs: ["*"]}`)
	c.allow("team", "ann", `{apiGroups: [""], resources: [secrets], resourceNames: [shown], verbs: [get, history]}`)
	c.allow("team", "ann", `{apiGroups: [""], resources: [secrets], resourceNames: [""], verbs: [get, history]}`)
	c.allow("team", "bo", `{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}`)
	c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: elsewhere}")
	c.expect(201, "POST", team+"/secrets", "metadata: {name: shown}")
	hidden := c.expect(201, "POST", team+"/secrets", "metadata: {name: hidden}")
	c.expect(201, "POST", team+"/configmaps",
		fmt.Sprintf("metadata: {name: child, ownerReferences: [{apiVersion: v1, kind: Secret, name: hidden, uid: %s}]}", hidden.get("metadata.uid").Raw))
	c.expect(200, "DELETE", team+"/secrets/hidden", "")
	c.awaitGone(team + "/configmaps/child")
	c.expect(201, "POST", team+"/configmaps", "metadata: {name: own}")

	ann := c.pastAs("ann")
	page := must(ann.Feed(t.Context(), history.FeedOptions{}))(t)
	equal(t, "what ann sees", describeChanges(page.Changes), "created shown, created child, deleted child, created own")
	equal(t, "it is restricted", page.Restricted, true)
	equal(t, "the object of a hidden delete", page.Changes[2].BegunBy.Object, nil)
	equal(t, "the administrator's is restricted", must(c.pastAs("").Feed(t.Context(), history.FeedOptions{}))(t).Restricted, false)
	plan := must(ann.PlanBulk(t.Context(), history.Selection{Since: "1d"}, history.BulkOptions{}))(t)
	equal(t, "what ann can undo", describePlanned(plan), "delete own, conflict shown")
	_, err := ann.PlanBulk(t.Context(), history.Selection{Objects: []history.Ref{{Resource: "secrets", Namespace: "team", Name: "hidden"}}}, history.BulkOptions{})
	equal(t, "a hidden object is refused", apierrors.IsForbidden(err), true)
	c.expect(404, "POST", "/coracle/v1/undo/plan", "selection: {transaction: "+hidden.version()+"}", "Impersonate-User: ann")
	for _, path := range []string{"changes", "changes?namespace=team", "changes?follow=true"} {
		c.expect(403, "GET", "/coracle/v1/"+path, "", "Impersonate-User: bo")
	}
	c.expect(403, "GET", "/coracle/v1/changes?namespace=default", "", "Impersonate-User: ann")
	c.expect(403, "POST", "/coracle/v1/undo/plan", "selection: {since: 1d}", "Impersonate-User: bo")
	c.expect(403, "POST", "/coracle/v1/undo", "{selection: {since: 1d}, digest: "+plan.Digest+"x}", "Impersonate-User: bo")
}

func TestTheAdminOfANamespaceHasItsFeedAndItsBulkUndo(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const secret = defaultNamespace + "/secrets/s"
	admin := c.addUser("{name: ann, role: admin, namespace: default}")
	editor := c.addUser("{name: ed, role: edit, namespace: default}")
	c.expect(201, "POST", defaultNamespace+"/secrets", "{metadata: {name: s}, data: {k: b25l}}")
	since := string(c.presentMoment())
	c.expect(201, "POST", "/api/v1/namespaces/kube-system/secrets", "metadata: {name: elsewhere}")
	editor.expect(200, "PATCH", secret, "data: {k: dHdv}", mergePatch)
	for _, query := range []string{"", "&namespace=default"} {
		path := "/coracle/v1/changes?since=" + since + query
		equal(t, path, admin.expect(200, "GET", path, "").get("changes.#.[name,user]").Raw, `[["s","ed"]]`)
		editor.expect(403, "GET", path, "")
	}
	past := must(history.New(admin.config))(t)
	plan := must(past.PlanBulk(t.Context(), history.Selection{Since: history.Moment(since)}, history.BulkOptions{}))(t)
	equal(t, "the plan", describePlanned(plan), "revert s")
	shown := string(plan.Steps[0].Current) + string(plan.Steps[0].Wanted)
	equal(t, "a value is shown", strings.Contains(shown, "b25l") || strings.Contains(shown, "dHdv"), false)
	must(past.UndoBulk(t.Context(), plan, nil))(t)
	equal(t, "the value", c.expect(200, "GET", secret, "").get("data.k").Str, "b25l")
}

func TestTheFeedNamesWhoTookOffAFinalizer(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	const held = defaultNamespace + "/configmaps/held"
	c.allow("default", "bo", `{apiGroups: [""], resources: [configmaps], verbs: [patch]}`)
	c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: held, finalizers: [example.com/hold]}")
	c.expect(200, "DELETE", held, "")
	c.expect(200, "PATCH", held, "metadata: {finalizers: null}", mergePatch, "Impersonate-User: bo")
	contains(t, c.mustCoracle("history", "--limit", "1"), "coracle-admin as bo", "deleted", ", by coracle-admin")
}

func TestAFollowerLosesWhatItsRightsNoLongerCover(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const bindings = rbacPath + "/namespaces/default/rolebindings"
	c.allow("default", "ann", `{apiGroups: [""], resources: [secrets], verbs: [get, history]}`)
	toSecrets := c.expect(200, "GET", bindings, "").get("items.0.metadata.name").Str
	c.allow("default", "ann", `{apiGroups: [""], resources: [configmaps], verbs: [get, history]}`)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	next, stop := iter.Pull2(c.pastAs("ann").Follow(ctx, history.FeedOptions{Namespace: "default"}))
	defer stop()
	// until returns the changes up to that of an object.
	until := func(name string) string {
		var changes []history.Change
		for !slices.ContainsFunc(changes, func(change history.Change) bool { return change.Name == name }) {
			page, err, _ := next()
			check(t, err)
			changes = append(changes, page.Changes...)
		}
		return describeChanges(changes)
	}
	create := func(resource, name string) {
		c.expect(201, "POST", defaultNamespace+"/"+resource, "metadata: {name: "+name+"}")
	}
	_, err, _ := next() // the first page shows that the feed has begun
	check(t, err)
	create("secrets", "a")
	create("configmaps", "b")
	equal(t, "with both rights", until("b"), "created a, created b")
	c.expect(200, "DELETE", bindings+"/"+toSecrets, "")
	create("secrets", "c")
	create("configmaps", "d")
	equal(t, "with one right", until("d"), "created d")
	c.expect(200, "DELETE", bindings, "")
	create("configmaps", "e")
	for err == nil {
		var page *history.Feed
		if page, err, _ = next(); err == nil {
			equal(t, "with no right", describeChanges(page.Changes), "")
		}
	}
	equal(t, "the end is a refusal", apierrors.IsForbidden(err), true)
}

func TestAPageOfTheFeedReadsLittle(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widgets := c.widgets()
	since := c.presentMoment()
	c.expect(201, "POST", widgets, c.widget("w", "", `"note":"`+strings.Repeat("x", 300_000)+`"`))
	for i := range 130 {
		c.expect(200, "PATCH", widgets+"/w/status", fmt.Sprintf("status: {ready: %t}", i%2 == 0), mergePatch, "Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	}
	page := must(c.pastAs("").Feed(t.Context(), history.FeedOptions{Since: since}))(t)
	if page.Continue == "" || page.Folded >= 130 {
		t.Errorf("one page has read %d large states, and goes on at %q", page.Folded, page.Continue)
	}
	equal(t, "all pages", describeChanges(wholeFeed(t, c.pastAs(""), history.FeedOptions{Since: since})), "created w")
}
