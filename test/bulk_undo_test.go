package test

import (
	stdcmp "cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

// onEachStoreOfHistory runs a test on a server of its own. With PostgreSQL, past is a client of another replica.
func onEachStoreOfHistory(t *testing.T, test func(t *testing.T, c *client, past *history.Client)) {
	for _, name := range []string{"memory", "sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := configOfStore(t, name)
			_, c := ownServer(t, config)
			reader := c
			if name == "postgres" {
				_, reader = ownServer(t, config)
			}
			test(t, c, reader.pastAs(""))
		})
	}
}

// pastAs returns a client of history that impersonates a user, unless the name is empty.
func (c *client) pastAs(user string) *history.Client {
	config := rest.CopyConfig(c.config)
	config.Impersonate.UserName, config.QPS = user, -1
	return must(history.New(config))(c.t)
}

func (c *client) presentMoment() history.Moment {
	return history.Moment(c.presentRevision())
}

func describePlanned(plan *history.BulkPlan) string {
	var lines []string
	for _, step := range plan.Steps {
		lines = append(lines, fmt.Sprint(step.Action, " ", step.Name))
	}
	for _, left := range plan.Conflicts {
		lines = append(lines, fmt.Sprint("conflict ", left.Name))
	}
	return strings.Join(lines, ", ")
}

// TestBulkUndoGivesBackTheEarlierContent makes runs of random writes. One undo of each run must give back the whole
// state, and leave nothing for a second one. -undo-seed tries other runs.
func TestBulkUndoGivesBackTheEarlierContent(t *testing.T) {
	t.Parallel()
	onEachStoreOfHistory(t, func(t *testing.T, c *client, past *history.Client) {
		seed := stdcmp.Or(*undoSeed, 1)
		t.Logf("-undo-seed %d", seed)
		w := &world{client: c, random: rand.New(rand.NewPCG(seed, 0))}
		w.paths = map[string]string{"widgets." + c.group(): c.widgets(), "configmaps": "/api/v1/namespaces/" + c.id + "/configmaps"}
		for round := range 10 {
			for range 4 {
				w.write()
			}
			before := w.settled()
			selection := history.Selection{Since: c.presentMoment(), Status: true}
			for range 1 + w.random.IntN(8) {
				w.write()
			}
			if content := w.settled(); len(content) > 0 {
				w.mishap(content)
			}
			w.settled()
			options := history.BulkOptions{Stepwise: w.random.IntN(3) == 0}
			plan := must(past.PlanBulk(t.Context(), selection, options))(t)
			steps, err := past.UndoBulk(t.Context(), plan, nil)
			if diff := cmp.Diff(before, w.settled()); err != nil || diff != "" {
				t.Fatalf("round %d, %+v: %v, %+v, %+v (-before +undone):\n%s", round, options, err, steps, plan.Conflicts, diff)
			}
			equal(t, "a second plan", describePlanned(must(past.PlanBulk(t.Context(), selection, options))(t)), "")
		}
	})
}

func TestUndoOfABadApply(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	widgets, configMaps := c.widgets(), "/api/v1/namespaces/"+c.id+"/configmaps"
	file := filepath.Join(t.TempDir(), "all.yaml")
	// The three objects that no apply changes are the first, one in the middle, and the last.
	apply := func(colour string) {
		configMap := func(name, colour string) string {
			return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {colour: %s}}", name, colour)
		}
		documents := []string{configMap("same-1", "plain")}
		for i := range 15 {
			documents = append(documents, configMap(fmt.Sprint("map-", i), colour), c.widget(fmt.Sprint("w-", i), "", `"colour":"`+colour+`"`))
			if i == 7 {
				documents = append(documents, configMap("same-2", "plain"))
			}
		}
		documents = append(documents, configMap("same-3", "plain"))
		check(t, os.WriteFile(file, []byte("---\n"+strings.Join(documents, "\n---\n")), 0o600))
		c.kubectl("apply", "--validate=false", "-n", c.id, "-f", file)
	}
	control := func(ready bool) {
		for i := range 15 {
			c.expect(200, "PATCH", fmt.Sprintf("%s/w-%d/status?fieldManager=controller", widgets, i), fmt.Sprintf("status: {ready: %t}", ready), mergePatch)
		}
	}
	state := func() string {
		custom := c.expect(200, "GET", widgets, "")
		colours := c.expect(200, "GET", configMaps, "").get("items.#.data.colour").Raw + custom.get("items.#.spec.colour").Raw
		return fmt.Sprintf("%d good, %d bad, %d plain, %d ready", strings.Count(colours, "good"), strings.Count(colours, "bad"),
			strings.Count(colours, "plain"), strings.Count(custom.get("items.#.status.ready").Raw, "true"))
	}
	undo := []string{"undo", "-n", c.id, "-f", file}
	apply("good")
	control(false)
	apply("bad")
	control(true)

	contains(t, c.mustCoracle(append(undo, "--dry-run")...), "by coracle-admin with kubectl-client-side-apply", "in one transaction",
		"revert 15 objects of configmaps", "revert 15 objects of widgets", "nothing to take back: 3 objects", "-   colour: bad\n+   colour: good")
	equal(t, "after a dry run", state(), "0 good, 30 bad, 3 plain, 15 ready")
	since := c.presentMoment()
	contains(t, c.mustCoracle(append(undo, "--yes")...), "Undone: 30 steps")
	equal(t, "after the undo", state(), "30 good, 0 bad, 3 plain, 15 ready")
	transactions := gjson.Get(c.mustCoracle("history", "-n", c.id, "--since", string(since), "-o", "json"), "changes.#.transaction").Array()
	equal(t, "the writes", len(transactions), 30)
	equal(t, "their transaction", transactions[29].Int(), transactions[0].Int())
	contains(t, c.mustCoracle(append(undo, "--yes")...), "There is nothing to undo")

	// The undo was a transaction, so one undo of any of its objects takes it back whole.
	contains(t, c.mustCoracle("undo", "-n", c.id, "cm/map-3", "--yes"), "part of a transaction", "Undone: 30 steps")
	equal(t, "after the undo of the undo", state(), "0 good, 30 bad, 3 plain, 15 ready")
	control(false)
	c.mustCoracle("undo", "-n", c.id, "widget/w-0", "--alone", "--yes")
	equal(t, "after the undo of one, over its status", state(), "1 good, 29 bad, 3 plain, 0 ready")
	c.mustCoracle("undo", "-n", c.id, "widget/w-1", "--status", "--yes")
	equal(t, "after the undo of a status", state(), "1 good, 29 bad, 3 plain, 1 ready")

	c.expect(200, "PATCH", configMaps+"/map-0?fieldManager=kubectl-edit", "data: {note: mine}", mergePatch)
	output, status := c.coracle("", append(undo, "--yes")...)
	contains(t, output, "conflict: configmaps/map-0 in "+c.id+": it was updated afterwards, by coracle-admin with kubectl-edit")
	equal(t, "the status with a conflict", status, 1)
	equal(t, "with a conflict", state(), "29 good, 1 bad, 3 plain, 1 ready")
}

func TestUndoOfFilesTakesBackOneRunOfKubectl(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	file := filepath.Join(t.TempDir(), "all.yaml")
	write := func(colour string, names ...string) {
		var text string
		for _, name := range names {
			text += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {colour: %s}}\n", name, colour)
		}
		check(t, os.WriteFile(file, []byte(text), 0o600))
	}
	state := func() string {
		return c.expect(200, "GET", defaultNamespace+"/configmaps", "").get("items.#.[metadata.name,data.colour]").Raw
	}
	// By their shape, these two applies are one.
	write("good", "a")
	c.kubectl("apply", "--validate=false", "-f", file)
	write("good", "a", "b")
	c.kubectl("apply", "--validate=false", "-f", file)
	write("good", "a", "b", "misspelt")
	contains(t, c.mustCoracle("undo", "-f", file, "--yes"), `nothing of 1 of the named objects, such as configmaps "default/misspelt"`)
	equal(t, "after the undo of an addition", state(), `[["a","good"]]`)

	write("bad", "a")
	c.kubectl("replace", "--force", "--validate=false", "-f", file)
	c.mustCoracle("undo", "-f", file, "--yes")
	equal(t, "after the undo of a delete and a create", state(), `[["a","good"]]`)
}

func TestAnUndoThatIsDoneHasNoConflict(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const service = defaultNamespace + "/services/web"
	c.expect(201, "POST", defaultNamespace+"/services", "{metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	past, selection := c.pastAs(""), history.Selection{Since: c.presentMoment(), Manager: "editor"}
	c.expect(200, "PATCH", service+"?fieldManager=editor", "spec: {type: LoadBalancer}", mergePatch)
	c.expect(200, "PATCH", service+"/status", "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}", mergePatch)
	steps := must(past.UndoBulk(t.Context(), must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t), nil))(t)
	equal(t, "the notes on a status that goes with the type", fmt.Sprint(steps[0].Notes), "[]")
	equal(t, "the service", c.expect(200, "GET", service, "").get("[spec.type,status.loadBalancer]").Raw, `["ClusterIP",{}]`)
	c.expect(200, "PATCH", service+"?fieldManager=controller", "metadata: {annotations: {seen: again}}", mergePatch)
	equal(t, "a second plan", describePlanned(must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t)), "")
}

func TestBulkUndoLeavesCredentialsAndOthersStatus(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widgets, past := c.widgets(), c.pastAs("")
	c.allow("", "bo", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	for _, name := range []string{"alone", "followed"} {
		c.expect(201, "POST", widgets, c.widget(name, "", ""))
	}
	selection := history.Selection{Since: c.presentMoment(), Status: true}
	for _, name := range []string{"alone", "followed"} {
		c.expect(200, "PATCH", widgets+"/"+name+"/status", "status: {ready: true}", mergePatch)
	}
	c.addUser("{name: ann}")
	selection.Until = c.presentMoment()
	c.expect(200, "PATCH", widgets+"/followed/status", "status: {ready: false}", mergePatch, "Impersonate-User: bo")
	plan := must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t)
	equal(t, "the plan", describePlanned(plan), "revert alone, conflict followed, conflict ann")
	equal(t, "who is in the way", plan.Conflicts[0].Change.User, "bo")
	_, err := past.UndoBulk(t.Context(), plan, nil)
	contains(t, fmt.Sprint(err), "conflicts have left 2 of 3 objects")
	equal(t, "the result", c.expect(200, "GET", widgets, "").get("items.#.[metadata.name,status.ready]").Raw, `[["alone"],["followed",false]]`)
}

// createManyWidgets gives each its number as its size.
func (c *client) createManyWidgets(path string, count int) {
	var group errgroup.Group
	group.SetLimit(32)
	for i := range count {
		group.Go(func() error {
			got, err := c.try("POST", path, c.widget(fmt.Sprint("w", i), "", fmt.Sprintf(`"size":%d`, i)))
			if err == nil && got.code != 201 {
				err = fmt.Errorf("a create was answered with %s", got)
			}
			return err
		})
	}
	check(c.t, group.Wait())
}

const widgetLimitPolicy = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"

// limitWidgets admits only the Widgets below a size, and so keeps an undo from getting further than that.
func (c *client) limitWidgets(size int) {
	c.do("PATCH", widgetLimitPolicy+"/limit?fieldManager=test", fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1,
		kind: ValidatingAdmissionPolicy, metadata: {name: limit}, spec: {validations: [{expression: "object.spec.size < %d"}],
		matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: [widgets], operations: [CREATE]}]}}}`, size), applyPatch)
	c.do("POST", "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings",
		"{metadata: {name: limit}, spec: {policyName: limit, validationActions: [Deny]}}")
	c.expect(200, "GET", widgetLimitPolicy+"/limit", "")
}

func TestAnInterruptedUndoIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	const count = 1200
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	widgets, past := c.widgets(), c.pastAs("")
	crd := history.Ref{Resource: "customresourcedefinitions.apiextensions.k8s.io", Name: "widgets." + c.group()}
	present := func() int64 { return c.expect(200, "GET", widgets, "").get("items.#").Int() }
	c.createManyWidgets(widgets, count)
	c.expect(200, "DELETE", crdsPath+"/"+crd.Name, "")
	c.awaitGone(crdsPath + "/" + crd.Name)

	// The policy makes sure that the undo is unfinished, however late the server notices that its client has gone.
	var restored int64
	for _, limit := range []int{443, 900} {
		c.limitWidgets(limit)
		ctx, interrupt := context.WithCancel(t.Context())
		plan := must(past.Plan(ctx, crd, history.PlanOptions{SkipStatus: true, Resume: true}))(t)
		_, err := past.Undo(ctx, plan, func(step history.Step) {
			if step.Ref != crd && step.Action == history.Restore && step.Error == "" {
				interrupt()
			}
		})
		interrupt()
		now := present()
		if err == nil || now <= restored || now > int64(limit) {
			t.Fatalf("an interrupted undo has gone from %d to %d objects, with the error %v", restored, now, err)
		}
		restored = now
	}
	c.limitWidgets(count)
	contains(t, c.mustCoracle("undo", "crd/"+crd.Name, "--yes"), "This will finish it")
	equal(t, "after the third run", present(), count)
	for range 2 {
		contains(t, c.mustCoracle("undo", "crd/"+crd.Name, "--yes"), "There is nothing to undo")
		equal(t, "after a further run", present(), count)
	}
	released := must(past.Plan(t.Context(), crd, history.PlanOptions{}))(t)
	equal(t, "the plan with no options", fmt.Sprint(released.Steps[0].Action, " ", released.DependentCount, len(released.Dependents)), "delete 1200 1000")

	// A bulk undo of that size goes in steps, and is resumed in the same way.
	c.limitWidgets(443)
	selection := history.Selection{Since: c.presentMoment(), Namespace: c.id}
	c.expect(200, "DELETE", widgets, "")
	plan := must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t)
	_, err := past.UndoBulk(t.Context(), plan, nil)
	equal(t, "in steps", fmt.Sprint(plan.Atomic, present(), err), "false 443 757 of 1200 steps have failed")
	plan = must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t)
	c.limitWidgets(count - 1)
	_, err = past.UndoBulk(t.Context(), plan, nil)
	contains(t, fmt.Sprint(err), "nothing was changed, as the step to restore", "w1199")
	equal(t, "after a transaction that was refused", present(), 443)
	c.limitWidgets(count)
	must(past.UndoBulk(t.Context(), plan, nil))(t)
	equal(t, "after the rest", present(), count)
}

func TestAResumedUndoLinksWhatWasLeftUnlinked(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widgets, past := c.widgets(), c.pastAs("")
	ownedBy := func(owner answer) string {
		return fmt.Sprintf(`"ownerReferences":[{"apiVersion":"%s/v1","kind":"Widget","name":%s,"uid":%s}]`,
			c.group(), owner.get("metadata.name").Raw, owner.get("metadata.uid").Raw)
	}
	top := c.expect(201, "POST", widgets, c.widget("top", "", `"size":1`))
	middle := c.expect(201, "POST", widgets, c.widget("middle", ownedBy(top), `"size":2`))
	c.expect(201, "POST", widgets, c.widget("safe", ownedBy(middle)+`,"annotations":{"coracle.dev/protect":"true"}`, `"size":1`))
	c.expect(200, "DELETE", widgets+"/top", "")
	c.awaitGone(widgets + "/middle")
	ref := history.Ref{Resource: "widgets." + c.group(), Namespace: c.id, Name: "top"}
	plan := func() *history.Plan { return must(past.Plan(t.Context(), ref, history.PlanOptions{Resume: true}))(t) }
	c.limitWidgets(2)
	_, err := past.Undo(t.Context(), plan(), nil)
	contains(t, fmt.Sprint(err), "steps have failed")
	// A controller's answer to the object's return does not hide that the undo is unfinished.
	c.expect(200, "PATCH", widgets+"/top", "metadata: {finalizers: [example.com/hold]}", mergePatch)
	c.limitWidgets(3)
	must(past.Undo(t.Context(), plan(), nil))(t)
	for dependent, owner := range map[string]string{"middle": "top", "safe": "middle"} {
		equal(t, "the owner of "+dependent, c.expect(200, "GET", widgets+"/"+dependent, "").get("metadata.ownerReferences.0.uid").Str,
			c.expect(200, "GET", widgets+"/"+owner, "").get("metadata.uid").Str)
	}
	equal(t, "the finalizer", c.expect(200, "GET", widgets+"/top", "").get("metadata.finalizers.0").Str, "example.com/hold")
	equal(t, "the next undo is a resumption", plan().Resumed, false)
}

func TestBulkUndoByPersonShowsConflicts(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const ann, bo, configMaps = "Impersonate-User: ann", "Impersonate-User: bo", defaultNamespace + "/configmaps"
	for _, user := range []string{"ann", "bo"} {
		c.allow("", user, `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	}
	for _, name := range []string{"both", "earlier", "finalized", "gone", "others"} {
		c.expect(201, "POST", configMaps, "{metadata: {name: "+name+"}, data: {k: first}}")
	}
	c.expect(201, "POST", defaultNamespace+"/serviceaccounts", "metadata: {name: robot}")
	c.expect(201, "POST", defaultNamespace+"/secrets", "{metadata: {name: secret}, data: {k: b25l}}")
	since := c.presentMoment()
	set := func(name, value, user string) {
		c.expect(200, "PATCH", configMaps+"/"+name, "data: {k: "+value+"}", mergePatch, user)
	}
	set("earlier", "bo", bo)
	for _, name := range []string{"both", "earlier", "finalized"} {
		set(name, "ann", ann)
	}
	c.expect(200, "DELETE", configMaps+"/gone", "", ann)
	c.expect(200, "DELETE", defaultNamespace+"/serviceaccounts/robot", "", ann)
	c.expect(200, "PATCH", defaultNamespace+"/secrets/secret", "data: {k: dHdv}", mergePatch, ann)
	owner := c.expect(201, "POST", configMaps, "metadata: {name: new}", ann)
	c.expect(201, "POST", "/api/v1/namespaces", "metadata: {name: shared}", ann)
	c.expect(201, "POST", "/api/v1/namespaces/shared/configmaps", "metadata: {name: work}", bo)
	c.expect(201, "POST", configMaps, fmt.Sprintf("metadata: {name: made, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: new, uid: %s}]}", owner.get("metadata.uid").Raw), bo)
	c.expect(200, "PATCH", configMaps+"/finalized", "metadata: {finalizers: [example.com/hold]}", mergePatch, bo)
	set("both", "bo", bo)
	set("others", "bo", bo)

	past, selection := c.pastAs(""), history.Selection{Since: since, By: "ann"}
	plan := must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t)
	equal(t, "the plan", describePlanned(plan),
		"revert earlier, revert finalized, restore gone, restore robot, revert secret, delete new, conflict both, conflict shared")
	equal(t, "who is in the way", plan.Conflicts[0].Change.User, "bo")
	equal(t, "the dependents", fmt.Sprint(plan.Dependents), "[{configmaps default made}]")
	contains(t, fmt.Sprint(plan.Warnings), "tokens of the ServiceAccounts")
	contains(t, string(plan.Steps[4].Current)+string(plan.Steps[4].Wanted), "masked value 1", "masked value 2")

	set("earlier", "again", bo)
	_, err := past.UndoBulk(t.Context(), plan, nil)
	equal(t, "a stale plan is a conflict", apierrors.IsConflict(err), true)
	set("earlier", "bo", bo)
	_, err = past.UndoBulk(t.Context(), must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t), nil)
	contains(t, fmt.Sprint(err), "conflicts have left 2 of 7 objects")
	c.awaitGone(configMaps + "/made")
	equal(t, "the result", c.expect(200, "GET", configMaps, "").get("items.#.[metadata.name,data.k,metadata.finalizers]").Raw,
		`[["both","bo"],["earlier","bo"],["finalized","first",["example.com/hold"]],["gone","first"],["others","bo"]]`)
	c.expect(200, "GET", "/api/v1/namespaces/shared/configmaps/work", "")
}

func TestUndoToIsAsOf(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	const configMaps = defaultNamespace + "/configmaps"
	absent := c.presentMoment()
	owner := c.expect(201, "POST", configMaps, "{metadata: {name: a}, data: {k: first}}")
	between := c.expect(201, "POST", configMaps,
		fmt.Sprintf("metadata: {name: b, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a, uid: %s}]}", owner.get("metadata.uid").Raw)).version()
	value := func() string { return c.expect(200, "GET", configMaps+"/a", "").get("data.k").Str }
	c.expect(200, "PATCH", configMaps+"/a", "data: {k: second}", mergePatch)
	c.mustCoracle("undo", "cm/a", "--to", between, "--yes")
	equal(t, "as of another object's revision", value(), "first")
	second := c.expect(200, "GET", pastOfDefault+"/configmaps/a/history", "").get("revisions.1.time").Str
	c.mustCoracle("undo", "cm/a", "--to", second, "--yes")
	equal(t, "as of a time", value(), "second")
	contains(t, c.mustCoracle("undo", "cm/a", "--to", string(absent), "--dry-run"), "which did not exist then", "1 dependent will go too:\n  configmaps/b in default")
	equal(t, "after a dry run", value(), "second")
}

func TestNoPlanReachesBeforeHistory(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir(), History: time.Millisecond, WatchWindow: 100 * time.Millisecond})
	const configMaps = defaultNamespace + "/configmaps"
	c.expect(201, "POST", configMaps, "metadata: {name: gone}")
	since := string(c.presentMoment())
	c.expect(201, "POST", configMaps, "metadata: {name: kept}")
	c.expect(200, "DELETE", configMaps+"/gone", "")
	eventually(t, "the delete has left history", func() bool { return c.do("GET", pastOfDefault+"/configmaps/gone/history", "").code == 404 })
	for _, args := range [][]string{
		{"undo", "--since", since, "--yes"}, {"undo", "--since", "2d", "--yes"}, {"undo", "cm/kept", "--to", "2d", "--yes"},
		{"history", "--since", since}, {"history", "--since", "2d", "-o", "json"},
	} {
		output, status := c.coracle("", args...)
		contains(t, output, "history reaches back")
		equal(t, fmt.Sprint("the status of ", args), status, 1)
	}
	contains(t, c.mustCoracle("history"), "Older changes are no longer kept")
	c.expect(200, "GET", configMaps+"/kept", "")
}
