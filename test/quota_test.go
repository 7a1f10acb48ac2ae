package test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

// limitTo gives the test's namespace a quota, and returns its path. Coracle must enforce it at once.
func (c *client) limitTo(hard string) string {
	c.t.Helper()
	quotas := "/api/v1/namespaces/" + c.id + "/resourcequotas"
	create := func() { c.expect(201, "POST", quotas, "{metadata: {name: q}, spec: {hard: {"+hard+"}}}") }
	create()
	if c.name == "reference" {
		eventually(c.t, "the quota has been counted", func() bool {
			status := c.do("GET", quotas+"/q?resourceVersion=0", "").get("status")
			// Its controller does not come back to a quota that it saw before it knew the kind.
			if status.Get("hard").Exists() && !status.Get("used").Exists() {
				c.expect(200, "DELETE", quotas+"/q", "")
				create()
			}
			return status.Get("used").Exists()
		})
	}
	return quotas + "/q"
}

// awaitUsage waits until the one resource of a quota has a usage.
func (c *client) awaitUsage(quota string, used int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("the quota's usage is ", used), func() bool {
		return c.do("GET", quota, "").get("status.used.@values.0").Str == fmt.Sprint(used)
	})
}

func (c *client) undoUnderQuota(deleted history.Ref) {
	c.t.Helper()
	past := must(history.New(c.config))(c.t)
	must(past.Undo(c.t.Context(), must(past.Plan(c.t.Context(), deleted, history.PlanOptions{}))(c.t), nil))(c.t)
}

func TestQuotaIsExactUnderConcurrentWriters(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		const limit, writers, each = 25, 16, 4
		widgets := c.widgets()
		var reviews atomic.Int64
		h := startHooks(t, map[string]hookFunc{"/": func(request gjson.Result, _ *http.Request) string {
			if request.Get("operation").Str == "CREATE" && !request.Get("dryRun").Bool() {
				reviews.Add(1)
			}
			return `"allowed":true,"warnings":["seen"]`
		}})
		c.register("validating", h.at("/"))
		c.once(func(got answer) bool { return got.header.Get("Warning") != "" }, "POST", widgets+"?dryRun=All", c.widget("w", "", ""))
		quota := c.limitTo(fmt.Sprintf("count/widgets.%s: %d", c.group(), limit))
		var created atomic.Int64
		var writing sync.WaitGroup
		for writer := range writers {
			writing.Go(func() {
				for i := range each {
					got, err := c.try("POST", widgets, c.widget(fmt.Sprintf("w%d-%d", writer, i), "", ""))
					switch {
					case got.code == 201:
						created.Add(1)
					case got.code == 409 && c.name == "reference": // it gives up after a few races for the status
					case err != nil || got.code != 403:
						t.Errorf("a create: %s, %v", got, err)
					}
				}
			})
		}
		writing.Wait()
		equal(t, "objects", c.expect(200, "GET", widgets, "").get("items.#").Int(), created.Load())
		equal(t, "reviews", reviews.Load(), writers*each)
		if c.name != "reference" { // whose controller can overwrite a charge with a count that lacks its object
			equal(t, "creates", created.Load(), limit)
		}
		c.awaitUsage(quota, int(created.Load()))
		c.expect(200, "DELETE", widgets, "")
		c.awaitUsage(quota, 0)
	})
}

// onEachCoracleWithQuotas leaves out kube-apiserver, whose usage is right only eventually.
func onEachCoracleWithQuotas(t *testing.T, test func(t *testing.T, c *client, configMaps string)) {
	onEachCoracle(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		test(t, c, "/api/v1/namespaces/"+c.id+"/configmaps")
	})
}

func TestFreedQuotaIsGivenAwayAtOnceAndOnlyOnce(t *testing.T) {
	onEachCoracleWithQuotas(t, func(t *testing.T, c *client, configMaps string) {
		c.limitTo("configmaps: 1")
		for round := range 20 {
			var created atomic.Int64
			var writing sync.WaitGroup
			for writer := range 4 {
				writing.Go(func() {
					got, _ := c.try("POST", configMaps, fmt.Sprintf(`{"metadata":{"name":"c%d"}}`, writer))
					if got.code == 201 {
						created.Add(1)
					}
				})
			}
			writing.Wait()
			equal(t, fmt.Sprint("creates in round ", round), created.Load(), 1)
			c.expect(200, "DELETE", configMaps, "")
		}
	})
}

func TestQuotaChargesOnlyWhatIsStored(t *testing.T) {
	onEachCoracleWithQuotas(t, func(t *testing.T, c *client, configMaps string) {
		quota := c.limitTo("configmaps: 2")
		c.expect(201, "POST", configMaps, "metadata: {name: a}")
		charged := c.expect(200, "GET", quota, "")
		equal(t, "the usage when the create returns", charged.get("status.used.configmaps").Str, "1")
		c.expect(409, "POST", configMaps, "metadata: {name: a}")
		c.expect(201, "POST", configMaps+"?dryRun=All", "metadata: {name: b}")
		equal(t, "the quota's version", c.expect(200, "GET", quota, "").version(), charged.version())

		// Those who lose the race to create an object by apply go on to update it, though it has filled the quota.
		var applying sync.WaitGroup
		for range 8 {
			applying.Go(func() {
				got, err := c.try("PATCH", configMaps+"/b?fieldManager=m", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}", applyPatch)
				if err != nil || got.code >= 300 {
					t.Errorf("an apply: %s, %v", got, err)
				}
			})
		}
		applying.Wait()

		// A usage that a client has written is not believed.
		c.expect(200, "PATCH", quota+"/status", "status: {used: {configmaps: 0}}", mergePatch)
		c.expect(403, "POST", configMaps, "metadata: {name: c}")
		c.awaitUsage(quota, 2)
	})
}

func TestBusyQuotaCanStillBeEdited(t *testing.T) {
	onEachCoracleWithQuotas(t, func(t *testing.T, c *client, configMaps string) {
		quota := c.limitTo("configmaps: 1000000")
		var writing sync.WaitGroup
		for range 8 {
			writing.Go(func() {
				for {
					got, err := c.try("POST", configMaps, `{"metadata":{"generateName":"c-"}}`)
					if got.code != 201 {
						equal(t, fmt.Sprint("the last answer, with the error ", err), got.code, 403)
						return
					}
				}
			})
		}
		defer writing.Wait()
		eventually(t, "the writers are at work", func() bool { return c.do("GET", quota, "").get("status.used.configmaps").Int() > 20 })
		c.expect(200, "PATCH", quota, "spec: {hard: {configmaps: 1}}", mergePatch)
	})
}

func TestQuotaIsHeldToAWrittenStatusWithoutAController(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{KeepGarbage: true})
	c.createNamespace(c.id)
	configMaps, quota := "/api/v1/namespaces/"+c.id+"/configmaps", c.limitTo("configmaps: 0")
	c.expect(201, "POST", configMaps, "metadata: {name: free}")
	c.expect(200, "PATCH", quota+"/status", "status: {hard: {configmaps: 2}}", mergePatch)
	contains(t, c.expect(403, "POST", configMaps, "metadata: {name: a}").get("message").Str, "status unknown for quota: q, resources: configmaps")
	c.expect(200, "PATCH", quota+"/status", "status: {used: {configmaps: 1}}", mergePatch)
	c.expect(201, "POST", configMaps, "metadata: {name: a}")
	c.expect(200, "DELETE", configMaps+"/a", "")
	c.expect(403, "POST", configMaps, "metadata: {name: b}")

	// Nothing has given back what the deleted object used, and its undo is not charged for that again.
	c.undoUnderQuota(history.Ref{Resource: "configmaps", Namespace: c.id, Name: "a"})
	equal(t, "the usage", c.expect(200, "GET", quota, "").get("status.used.configmaps").Str, "2")
}

func TestUndoOfANamespaceRestoresWhatItsLimitsWouldRefuse(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace(c.id)
	core := "/api/v1/namespaces/" + c.id
	owner := c.expect(201, "POST", core+"/configmaps", "metadata: {name: owner}").get("metadata.uid").Str
	c.expect(201, "POST", core+"/pods", "{metadata: {name: p, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "+
		owner+"}]}, spec: {containers: [{name: a, image: i}]}}")
	c.expect(201, "POST", core+"/limitranges", "{metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}")
	quota := c.limitTo("pods: 0")
	c.awaitUsage(quota, 1)
	c.expect(200, "DELETE", core, "")
	c.awaitGone(core)
	c.undoUnderQuota(history.Ref{Resource: "namespaces", Name: c.id})
	equal(t, "the Pod's resources", c.expect(200, "GET", core+"/pods/p", "").get("spec.containers.0.resources").Raw, "{}")
	c.awaitUsage(quota, 1)
}
