package test

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/transaction"
)

const transactionsPath = "/coracle/v1/transactions"

// transactionBody returns a transaction in the test's namespace. Each step is YAML.
func (c *client) transactionBody(steps ...string) string {
	return fmt.Sprintf("{namespace: %s, steps: [%s]}", c.id, strings.Join(steps, ",\n"))
}

// transact sends steps that must get the given code.
func (c *client) transact(code int, steps ...string) answer {
	c.t.Helper()
	return c.expect(code, "POST", transactionsPath, c.transactionBody(steps...))
}

func createStep(apiVersion, kind, rest string) string {
	return fmt.Sprintf("{verb: create, object: {apiVersion: %s, kind: %s, %s}}", apiVersion, kind, rest)
}

func createMapStep(name string) string {
	return createStep("v1", "ConfigMap", "metadata: {name: "+name+"}")
}

func mapStep(verb, name, rest string) string {
	return fmt.Sprintf("{verb: %s, apiVersion: v1, kind: ConfigMap, name: %s, %s}", verb, name, rest)
}

func (c *client) transactedMaps() string { return "/api/v1/namespaces/" + c.id + "/configmaps" }

func wantRefusedStep(t *testing.T, got answer, index int, parts ...string) {
	t.Helper()
	field := fmt.Sprintf("steps[%d]", index)
	equal(t, "the refused step", got.get("details.causes.0.field").Str, field)
	contains(t, got.get("message").Str, append(parts, field, "nothing was written")...)
}

// onEachTransactingServer is onEachServer, where kube-apiserver must be found to have no transactions.
func onEachTransactingServer(t *testing.T, test func(t *testing.T, c *client)) {
	t.Helper()
	onEachServer(t, func(t *testing.T, c *client) {
		if c.name != "reference" {
			test(t, c)
			return
		}
		_, err := must(transaction.New(c.config))(t).Commit(t.Context(), transaction.Request{})
		equal(t, "the error is ErrUnsupported", errors.Is(err, transaction.ErrUnsupported), true)
	})
}

func TestStepsSeeTheEarlierOnes(t *testing.T) {
	onEachTransactingServer(t, func(t *testing.T, c *client) {
		crd := "{verb: create, apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, object: " + c.widgetsCRD() + "}"
		widget := "apiVersion: " + c.group() + "/v1, kind: Widget, name: a"
		steps := []string{
			createStep("v1", "Namespace", "metadata: {name: "+c.id+"}"), crd,
			"{verb: apply, object: " + c.widget("a", "", `"size":1`) + "}",
			"{verb: patch, " + widget + ", patchType: application/json-patch+json, patch: [{op: replace, path: /spec/size, value: 2}]}",
			"{verb: patch, " + widget + ", subresource: status, patch: {status: {ready: true}}}",
			"{verb: create, linkOwners: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {generateName: owned-, " +
				"ownerReferences: [{" + widget + "}]}, surplus: 1}}",
			createMapStep("brief"), mapStep("delete", "brief", ""), mapStep("require", "brief", "absent: true"),
			createMapStep("brief"), mapStep("patch", "brief", "patch: {}"),
		}
		widgets := "/apis/" + c.group() + "/v1/namespaces/" + c.id + "/widgets"
		wantNothing := func() {
			c.expect(404, "GET", "/api/v1/namespaces/"+c.id, "")
			c.expect(404, "GET", "/apis/"+c.group(), "")
		}
		wantRefusedStep(t, c.transact(409, append(steps, createMapStep("brief"))...), len(steps), "already exists")
		wantNothing()
		const outcomes = `["created","created","created","updated","updated","created","created","deleted",` +
			`"unchanged","created","unchanged"]`
		dry := c.expect(200, "POST", transactionsPath+"?dryRun=All", c.transactionBody(steps...))
		equal(t, "the outcomes of a dry run", dry.get("steps.#.outcome").Raw, outcomes)
		equal(t, "a resourceVersion of a dry run", dry.get("steps.2.object.metadata.resourceVersion").Str, "")
		wantNothing()

		done := c.transact(200, steps...)
		equal(t, "the outcomes", done.get("steps.#.outcome").Raw, outcomes)
		stored := c.expect(200, "GET", widgets+"/a", "")
		equal(t, "the last answer for the widget", done.get("steps.4.object").Raw, strings.TrimSpace(string(stored.body)))
		equal(t, "the widget", stored.get("[spec.size,status.ready,metadata.generation]").Raw, "[2,true,2]")
		equal(t, "the linked owner", done.get("steps.5.object.metadata.ownerReferences.0.uid").Str, stored.get("metadata.uid").Str)
		contains(t, done.get("steps.5.warnings").Raw, "surplus")
		equal(t, "an unchanged step's version", done.get("steps.10.object.metadata.resourceVersion").Str, done.get("lastRevision").Raw)
		from := "?watch=1&resourceVersion=" + done.get("firstRevision").Raw
		c.watch(widgets+from).expect("ADDED a", "MODIFIED a", "MODIFIED a")
		c.watch(c.transactedMaps()+from+"&fieldSelector=metadata.name=brief").expect("ADDED brief", "DELETED brief", "ADDED brief")
	})
}

func TestServicesOfOneTransactionShareNoAddress(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace(c.id)
	service := func(name, port string) string {
		return createStep("v1", "Service", "metadata: {name: "+name+"}, spec: {type: NodePort, ports: [{port: 80"+port+"}]}")
	}
	const fixed = ", nodePort: 30007"
	wantRefusedStep(t, c.transact(422, service("a", fixed), service("b", fixed)), 1, "already allocated")
	c.transact(200, service("a", fixed))
	c.transact(200, "{verb: delete, apiVersion: v1, kind: Service, name: a}", service("b", fixed))
	// So many random ports would all differ once in 10,000 tries, if the steps did not see each other's.
	var many []string
	for i := range 220 {
		many = append(many, service(fmt.Sprint("s", i), ""))
	}
	ports := map[int64]bool{}
	for _, port := range c.transact(200, many...).get("steps.#.object.spec.ports.0.nodePort").Array() {
		ports[port.Int()] = true
	}
	equal(t, "the distinct node ports", len(ports), len(many))
}

func TestATransactionCountsAgainstQuotas(t *testing.T) {
	onEachTransactingServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		quota := createStep("v1", "ResourceQuota", "metadata: {name: few}, spec: {hard: {configmaps: 3}}")
		wantRefusedStep(t, c.transact(403, quota, createMapStep("a"), createMapStep("b"), createMapStep("c"), createMapStep("d")),
			4, "exceeded quota")
		c.transact(200, quota, createMapStep("a"), createMapStep("b"))
		wantRefusedStep(t, c.transact(403, createMapStep("c"), createMapStep("d")), 1, "exceeded quota")
		c.transact(200, mapStep("delete", "a", ""), createMapStep("c"), createMapStep("d"))
		c.transact(200, "{verb: patch, apiVersion: v1, kind: ResourceQuota, name: few, patch: {spec: {hard: {configmaps: 10}}}}",
			createMapStep("e"))

		// There is room for three pairs.
		var racers sync.WaitGroup
		var won atomic.Int64
		for i := range 6 {
			body := must(yaml.YAMLToJSON([]byte(c.transactionBody(createMapStep(fmt.Sprint("x", i)), createMapStep(fmt.Sprint("y", i))))))(t)
			racers.Go(func() {
				got, err := c.try("POST", transactionsPath, string(body))
				if got.code == http.StatusOK {
					won.Add(1)
				} else if got.code != http.StatusForbidden {
					t.Errorf("a racer got %s, %v", got, err)
				}
			})
		}
		racers.Wait()
		equal(t, "the winners", won.Load(), 3)
		equal(t, "the objects", c.expect(200, "GET", c.transactedMaps(), "").get("items.#").Int(), 10)
	})
}

func TestEachStepIsAuthorizedAndAdmitted(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{EnableAdmissionPlugins: []string{"ServiceAccount"}})
	c.createNamespace(c.id)
	c.allow(c.id, "ann", `{apiGroups: [""], resources: [configmaps], verbs: [create]},
		{apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, delete]}`)
	asAnn := func(code int, steps ...string) answer {
		t.Helper()
		return c.expect(code, "POST", transactionsPath, c.transactionBody(steps...), "Impersonate-User: ann")
	}
	const rbac = "rbac.authorization.k8s.io/v1"
	role := func(verb string) string {
		return createStep(rbac, "Role", `metadata: {name: new}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [`+verb+`]}]`)
	}
	binding := createStep(rbac, "RoleBinding", "metadata: {name: new}, roleRef: {kind: Role, name: new}, subjects: [{kind: User, name: bob}]")
	wantRefusedStep(t, asAnn(403, createMapStep("a"), mapStep("delete", "a", "")), 1, "cannot delete")
	wantRefusedStep(t, asAnn(403, mapStep("require", "a", "absent: true")), 0, "cannot get")
	wantRefusedStep(t, asAnn(403, createStep("v1", "ConfigMap", "metadata: {name: a, namespace: default}")), 0, `"default"`)
	wantRefusedStep(t, asAnn(403, role("list"), binding), 0, "not currently held")
	own := c.expect(200, "GET", "/apis/"+rbac+"/namespaces/"+c.id+"/rolebindings", "").get("items.0.metadata.name").Str
	wantRefusedStep(t, asAnn(403, "{verb: delete, apiVersion: "+rbac+", kind: RoleBinding, name: "+own+"}", createMapStep("a")),
		1, "cannot create")
	asAnn(409, role("create"), binding, createMapStep("a"), createMapStep("a"))
	c.expect(403, "POST", c.transactedMaps(), "metadata: {name: b}", "Impersonate-User: bob")
	asAnn(200, role("create"), binding, createMapStep("a"))
	c.expect(201, "POST", c.transactedMaps(), "metadata: {name: b}", "Impersonate-User: bob")
	anonymous := must(newServer("coracle", rest.AnonymousClientConfig(c.config), ""))(t).client(t)
	if got := anonymous.do("POST", transactionsPath, c.transactionBody(createMapStep("c"))); got.code != 401 && got.code != 403 {
		t.Errorf("an anonymous transaction got %s", got)
	}

	pod := createStep("v1", "Pod", "metadata: {name: p}, spec: {serviceAccountName: app, containers: [{name: c, image: i}]}")
	wantRefusedStep(t, c.transact(403, pod), 0, "app")
	c.transact(200, createStep("v1", "ServiceAccount", "metadata: {name: app}"), pod)

	const registration = "admissionregistration.k8s.io/v1"
	policy := createStep(registration, "ValidatingAdmissionPolicy", `metadata: {name: p}, spec: {validations: [{expression: "false", message: shut}],
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}}`)
	enforced := createStep(registration, "ValidatingAdmissionPolicyBinding", "metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}")
	wantRefusedStep(t, c.transact(422, policy, enforced, createMapStep("c")), 2, "shut")
	c.transact(200, createMapStep("c"))

	protected := createStep("v1", "Secret", `metadata: {name: s, annotations: {coracle.dev/protect: "true"}}`)
	wantRefusedStep(t, c.transact(403, protected, "{verb: delete, apiVersion: v1, kind: Namespace, name: "+c.id+"}"), 1, "protected")
}

func TestPreconditionsHoldAtTheCommit(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace(c.id)
	// The webhook runs between the steps that read and the commit, and there makes the write that it is given.
	meanwhile := make(chan [3]string, 1)
	called := startHooks(t, map[string]hookFunc{"/": func(gjson.Result, *http.Request) string {
		select {
		case write := <-meanwhile:
			if got, err := c.try(write[0], c.transactedMaps()+write[1], write[2]); err != nil || refused(got) {
				t.Errorf("the write in between got %s, %v", got, err)
			}
		default:
		}
		return `"allowed":true`
	}})
	c.expect(201, "POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", `{metadata: {name: between},
		webhooks: [{name: between.example.com, admissionReviewVersions: [v1], sideEffects: NoneOnDryRun, `+called.at("/")+`,
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}`)
	secret := createStep("v1", "Secret", "metadata: {generateName: s-}")

	meanwhile <- [3]string{"POST", "", `{"metadata":{"name":"lock"}}`}
	wantRefusedStep(t, c.transact(409, mapStep("require", "lock", "absent: true"), secret), 0, "the object exists")
	version := c.expect(200, "GET", c.transactedMaps()+"/lock", "").version()
	meanwhile <- [3]string{"PUT", "/lock", `{"metadata":{"name":"lock"},"data":{"a":"1"}}`}
	wantRefusedStep(t, c.transact(409, mapStep("require", "lock", "resourceVersion: "+strconv.Quote(version)), secret), 0, "resourceVersion")
	equal(t, "the secrets", c.expect(200, "GET", "/api/v1/namespaces/"+c.id+"/secrets", "").get("items.#").Int(), 0)

	// A patch that finds nothing to change relies on that too, and is taken again.
	meanwhile <- [3]string{"PUT", "/lock", `{"metadata":{"name":"lock"},"data":{"a":"2","b":"2"}}`}
	c.transact(200, mapStep("patch", "lock", `patch: {data: {a: "1"}}`), secret)
	equal(t, "the data", c.expect(200, "GET", c.transactedMaps()+"/lock", "").get("data").Raw, `{"a":"1","b":"2"}`)
	contains(t, called.last().Raw, `"dryRun":false`)
	c.expect(200, "POST", transactionsPath, "{dryRun: true, namespace: "+c.id+", steps: ["+secret+"]}")
	contains(t, called.last().Raw, `"dryRun":true`)

	_, err := must(transaction.New(c.config))(t).Commit(t.Context(), transaction.Request{Steps: []transaction.Step{
		{Verb: transaction.Require, Ref: transaction.Ref{APIVersion: "v1", Kind: "Namespace", Name: c.id}},
		{Verb: transaction.Require, Ref: transaction.Ref{APIVersion: "v1", Kind: "Namespace", Name: c.id}, UID: "other"},
	}})
	if step, inStep := errors.AsType[*transaction.StepError](err); !inStep || step.Index != 1 || !apierrors.IsConflict(err) {
		t.Errorf("want a conflict in the second step, got %v", err)
	}
}

func TestMalformedTransactions(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widgets := c.widgets()
	for step, want := range map[string]string{
		mapStep("require", "a", "resourceversion: '1'"):               "unknown field",
		mapStep("require", "a", "absent: true, uid: u"):               "absent has no",
		mapStep("replace", "a", ""):                                   "the verb must be",
		mapStep("patch", "a", ""):                                     "needs a patch",
		mapStep("delete", "a", "force: true"):                         "only an apply",
		mapStep("delete", "a/b", ""):                                  "may not contain",
		mapStep("update", "a", "object: {metadata: {name: b}}"):       "does not match",
		mapStep("create", "a", "subresource: eviction, object: {}"):   "cannot be a step",
		"{verb: delete, apiVersion: v1, kind: ConfigMap}":             "needs a name",
		createStep("authentication.k8s.io/v1", "TokenReview", "a: b"): "is not stored",
	} {
		wantRefusedStep(t, c.transact(400, createMapStep("first"), step), 1, want)
	}
	wantRefusedStep(t, c.transact(404, createStep("example.com/v1", "Gadget", "metadata: {name: a}")), 0, "no kind")
	contains(t, c.transact(400).String(), "needs a list of steps")
	contains(t, c.expect(413, "POST", transactionsPath, `{"steps":[`+strings.Repeat("{},", 1000)+`{}]}`).String(), "at most 1000 steps")

	// Small steps on a large object pass the limit on what one transaction stores.
	c.expect(201, "POST", widgets, c.widget("large", "", `"size":-1,"note":"`+strings.Repeat("x", 1000_000)+`"`))
	var patches []string
	for i := range 40 {
		patches = append(patches,
			fmt.Sprintf("{verb: patch, apiVersion: %s/v1, kind: Widget, name: large, patch: {spec: {size: %d}}}", c.group(), i))
	}
	wantRefusedStep(t, c.transact(413, patches...), 33, "bytes together")
	equal(t, "the size", c.expect(200, "GET", widgets+"/large", "").get("spec.size").Int(), -1)
	equal(t, "the objects", c.expect(200, "GET", c.transactedMaps(), "").get("items.#").Int(), 0)
}

// The transactions take several reads of the log, through which another replica learns of them.
func TestNoListShowsHalfOfATransaction(t *testing.T) {
	onEachTransactingServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		const objects, rounds = 12, 3
		padding := strings.Repeat("x", 400_000)
		write := func(round int) answer {
			var steps []string
			for i := range objects {
				steps = append(steps, fmt.Sprintf(`{"verb":"apply","object":{"apiVersion":"v1","kind":"ConfigMap",`+
					`"metadata":{"name":"m%d","labels":{"round":"%d"}},"data":{"a":"%s"}}}`, i, round, padding))
			}
			return c.expect(200, "POST", transactionsPath, `{"namespace":"`+c.id+`","steps":[`+strings.Join(steps, ",")+`]}`)
		}
		const metadataOnly = "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
		roundOf := func(list answer) string {
			labels := list.get("items.#.metadata.labels.round").Array()
			for _, label := range labels {
				if len(labels) != objects || label.Str != labels[0].Str {
					t.Errorf("a list shows the rounds %v", labels)
					break
				}
			}
			return list.get("items.0.metadata.labels.round").Str
		}
		first := write(0)
		var written atomic.Bool
		var lister sync.WaitGroup
		defer lister.Wait()
		defer written.Store(true)
		lister.Go(func() {
			for !written.Load() {
				list, err := c.try("GET", c.transactedMaps(), "", metadataOnly)
				if err != nil || roundOf(list) == "" {
					t.Errorf("a list got %s, %v", list, err)
					return
				}
			}
		})
		for round := 1; round < rounds; round++ {
			write(round)
		}
		written.Store(true)
		within := first.get("steps.5.object.metadata.resourceVersion").Str
		exact := c.expect(200, "GET", c.transactedMaps()+"?resourceVersionMatch=Exact&resourceVersion="+within, "", metadataOnly)
		equal(t, "the round at a revision within the first", roundOf(exact), "0")
		equal(t, "the revision of that list", exact.version(), first.get("lastRevision").Raw)
		past := c.expect(200, "GET", "/coracle/v1/at/"+within+c.transactedMaps(), "", metadataOnly)
		equal(t, "the round in the past", roundOf(past), "0")
	})
}

func TestAnUncommittedSchemaLeavesNoTrace(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widgets, name := c.widgets(), "widgets."+c.group()
	c.expect(201, "POST", widgets, c.widget("a", "", `"size":1`))
	c.expect(200, "GET", widgets, "") // which loads the cache
	const spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec"
	c.expect(200, "POST", transactionsPath+"?dryRun=All", c.transactionBody(
		"{verb: patch, apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: "+name+
			", patchType: application/json-patch+json, patch: [{op: add, path: "+spec+"/description, value: tried}]}",
		"{verb: patch, apiVersion: "+c.group()+"/v1, kind: Widget, name: a, patch: {}}"))
	// This schema has the generation that the dry run's had.
	c.expect(200, "PATCH", crdsPath+"/"+name, `[{"op":"add","path":"`+spec+`/properties/added","value":{"type":"string","default":"new"}}]`,
		jsonPatch)
	equal(t, "the new default", c.expect(200, "GET", widgets+"/a", "").get("spec.added").Str, "new")
}

// These transactions look like the single writes that have several records, whose states between those a list does show.
func TestNoExactListSplitsAShortTransaction(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace(c.id)
	wantWhole := func(done answer, path string) {
		t.Helper()
		for revision := done.get("firstRevision").Int(); revision < done.get("lastRevision").Int(); revision++ {
			list := c.expect(200, "GET", fmt.Sprint(path, "?resourceVersionMatch=Exact&resourceVersion=", revision), "")
			equal(t, "the revision of a list", list.version(), done.get("lastRevision").Raw)
		}
	}
	c.expect(201, "POST", c.transactedMaps(), "metadata: {name: held, finalizers: [example.com/hold]}")
	wantWhole(c.transact(200, mapStep("delete", "held", ""), mapStep("patch", "held", "patch: {metadata: {finalizers: null}}")),
		c.transactedMaps())
	quota := func(name string) string {
		return createStep("v1", "ResourceQuota", "metadata: {name: "+name+"}, spec: {hard: {configmaps: 3}}")
	}
	wantWhole(c.transact(200, quota("a"), quota("b"), createMapStep("charged")), "/api/v1/namespaces/"+c.id+"/resourcequotas")
}
