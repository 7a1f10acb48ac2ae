package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/testbed"
)

const auditPolicyHead = "apiVersion: audit.k8s.io/v1\nkind: Policy\n"

func writeAuditPolicy(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// auditEvents returns the whole lines of a log that match a query, each of which must be a valid Event.
func auditEvents(t *testing.T, path, query string) []gjson.Result {
	t.Helper()
	var matching []gjson.Result
	for line := range strings.Lines(string(must(os.ReadFile(path))(t))) {
		if strings.HasSuffix(line, "\n") && gjson.Get("["+line+"]", "#("+query+")").Exists() {
			check(t, yaml.UnmarshalStrict([]byte(line), &auditv1.Event{}))
			matching = append(matching, gjson.Parse(line))
		}
	}
	return matching
}

// steadyAuditValue blanks what differs between two runs, and drops the annotations that only tell of slowness.
func steadyAuditValue(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = steadyAuditValue(value[i])
		}
	case map[string]any:
		maps.DeleteFunc(value, func(key string, _ any) bool { return strings.HasPrefix(key, "apiserver.latency.k8s.io/") })
		delete(value, "extra") // one administrator has a certificate, and the other a token
		for key, member := range value {
			value[key] = steadyAuditValue(member)
			if key == "uid" || key == "resourceVersion" || key == "time" || strings.HasSuffix(key, "Timestamp") {
				value[key] = "*"
			}
		}
	}
	return value
}

// sendAuditedRequests gives each request that is to be compared an ID of its own, and returns the last.
func sendAuditedRequests(c *client, h *hooks) (last string) {
	count := 0
	send := func(c *client, code int, method, path, body string, headers ...string) {
		c.t.Helper()
		count++
		last = fmt.Sprintf("compared-%02d", count)
		got := c.expect(code, method, path, body, append(headers, "Audit-ID: "+last)...)
		equal(c.t, "the answer's ID", got.header.Get("Audit-Id"), last)
	}
	const maps, secrets, bob = defaultNamespace + "/configmaps", defaultNamespace + "/secrets", "Impersonate-User: bob"
	send(c, 201, "POST", maps, "{metadata: {name: a}, data: {a: b}}", "X-Forwarded-For: 192.0.2.1")
	send(c, 409, "POST", maps, "metadata: {name: a}")
	send(c, 409, "PUT", maps+"/a", "metadata: {name: a, resourceVersion: '1'}")
	send(c, 200, "PATCH", maps+"/a", "data: {a: c}", mergePatch)
	send(c, 200, "GET", maps+"/a", "")
	send(c, 200, "GET", maps+"?fieldSelector=metadata.name%3Da", "", "Accept: application/vnd.kubernetes.protobuf")
	send(c, 200, "GET", maps+"?watch=1&timeoutSeconds=1", "")
	send(c, 200, "DELETE", maps+"/a", "propagationPolicy: Background")
	send(c, 404, "GET", maps+"/a", "")
	send(c, 403, "GET", secrets, "", bob)
	send(c, 200, "GET", "/api", "", bob)
	send(c, 404, "GET", "/nothing", "")
	send(c, 200, "GET", defaultNamespace+"/endpoints", "")
	send(c, 404, "GET", defaultNamespace+"/endpoints/none", "")
	send(c.as(func(config *rest.Config) { config.BearerToken = "wrong" }), 401, "GET", maps, "")
	anonymous := c.as(func(*rest.Config) {})
	send(anonymous, 403, "GET", "/api", "", bob)
	send(anonymous, 403, "GET", maps+"?watch=1", "")

	send(c, 201, "POST", "/api/v1/namespaces", "metadata: {name: p, labels: {pod-security.kubernetes.io/audit: baseline}}")
	send(c, 201, "POST", "/api/v1/namespaces/p/pods", "{metadata: {name: p}, spec: {hostPID: true, containers: [{name: a, image: a}]}}")

	const onSecrets = `[{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]`
	c.id = "audited"
	c.register("mutating", h.at("/label")+", rules: "+onSecrets, h.at("/missing")+", failurePolicy: Ignore, rules: "+onSecrets)
	c.register("validating", h.at("/note")+", rules: "+onSecrets, h.at("/missing")+", failurePolicy: Ignore, rules: "+onSecrets)
	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicies", `{metadata: {name: v}, spec: {
		matchConstraints: {resourceRules: `+onSecrets+`}, validations: [{expression: "true"}, {expression: "false", message: never}],
		auditAnnotations: [{key: name, valueExpression: "string(object.metadata.name)"}, {key: none, valueExpression: "null"}]}}`)
	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicybindings",
		"{metadata: {name: b}, spec: {policyName: v, validationActions: [Audit, Warn]}}")
	c.once(func(got answer) bool {
		return got.get("metadata.labels.seen").Exists() && len(got.header["Warning"]) == 2
	}, "POST", secrets+"?dryRun=All", "metadata: {name: s}")
	send(c, 201, "POST", secrets, "{metadata: {name: s}, stringData: {k: v}}")
	return last
}

func TestTheAuditLogHasTheEventsOfTheReference(t *testing.T) {
	t.Parallel()
	if !hasReference() {
		t.Skip("CORACLE_REFERENCE is not set")
	}
	policy := writeAuditPolicy(t, auditPolicyHead+`omitManagedFields: true
rules:
- {level: None, users: ["system:apiserver"]}
- {level: None, verbs: [list], resources: [{group: "", resources: [endpoints]}]}
- {level: Request, resources: [{group: "", resources: [secrets]}], omitStages: [RequestReceived]}
- {level: RequestResponse, verbs: [patch], omitManagedFields: false}
- {level: RequestResponse, resources: [{group: "", resources: [configmaps]}]}
- {level: Metadata}
`)
	h := startHooks(t, map[string]hookFunc{
		"/label": func(gjson.Result, *http.Request) string {
			return patching(`[{"op":"add","path":"/metadata/labels","value":{"seen":"yes"}}]`)
		},
		"/note": func(gjson.Result, *http.Request) string {
			return `"allowed":true,"warnings":["noted"],"auditAnnotations":{"why":"because"}`
		},
	})
	logOf := func(c *client, path string) (events []any) {
		last := sendAuditedRequests(c, h)
		eventually(t, "the last request is logged", func() bool { return len(auditEvents(t, path, `auditID=="`+last+`"`)) > 0 })
		for i := 1; len(events) == 0 || events[len(events)-1].(map[string]any)["auditID"] != last; i++ {
			for _, event := range auditEvents(t, path, fmt.Sprintf(`auditID=="compared-%02d"`, i)) {
				var decoded any
				check(t, json.Unmarshal([]byte(event.Raw), &decoded))
				events = append(events, steadyAuditValue(decoded))
			}
		}
		return events
	}
	ours, theirs := filepath.Join(t.TempDir(), "audit.log"), filepath.Join(t.TempDir(), "audit.log")
	_, c := ownServer(t, coracle.Config{KubernetesVersion: asReference, AuditLog: coracle.AuditLog{Path: ours, PolicyFile: policy}})
	got := logOf(c, ours)
	c = ownReference(t, testbed.Reference{Flags: []string{"--audit-log-path", theirs, "--audit-policy-file", policy}})
	// kube-apiserver makes its namespaces and fills its caches after it is ready.
	c.once(func(got answer) bool { return got.code == 200 }, "GET", defaultNamespace, "")
	c.once(func(got answer) bool { return got.code == 200 }, "GET", "/api", "", "Impersonate-User: bob")
	if diff := cmp.Diff(logOf(c, theirs), got); diff != "" {
		t.Errorf("(-reference +ours):\n%s", diff)
	}
}

func TestUndoAndBackgroundWorkAreAudited(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "logs", "audit.log")
	// The file is as Notepad saves it.
	policy := writeAuditPolicy(t, "\ufeff"+strings.ReplaceAll(auditPolicyHead+
		"rules:\n- {level: Metadata, resources: [{resources: [secrets]}]}\n- {level: RequestResponse}\n", "\n", "\r\n"))
	running, c := ownServer(t, coracle.Config{AuditLog: coracle.AuditLog{Path: log, PolicyFile: policy}})
	const maps, secrets = defaultNamespace + "/configmaps", defaultNamespace + "/secrets"
	owner := c.expect(201, "POST", maps, "{metadata: {name: owner}, data: {k: plain}}").get("metadata.uid").Str
	c.expect(201, "POST", secrets, fmt.Sprintf(`{stringData: {k: hunter2}, metadata: {name: owned,
		ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %s}]}}`, owner))
	contains(t, c.expect(422, "PATCH", secrets+"/owned", "data: {k: hunter2!}", mergePatch).String(), "hunter2")
	c.expect(200, "DELETE", maps+"/owner", "")
	c.awaitGone(secrets + "/owned")

	config := running.RESTConfig()
	config.Impersonate = rest.ImpersonationConfig{UserName: "ann", Groups: []string{"system:masters"}}
	past := must(history.New(config))(t)
	plan := must(past.Plan(t.Context(), history.Ref{Resource: "configmaps", Namespace: "default", Name: "owner"},
		history.PlanOptions{ShowSecrets: true}))(t)
	must(past.Undo(t.Context(), plan, nil))(t)
	check(t, running.Close())

	collected := auditEvents(t, log, `annotations.coracle\.dev/cause`)
	equal(t, "deletes by the collector", len(collected), 1)
	equal(t, "the collector's delete", collected[0].Get(`[user.username,verb,requestURI,annotations.coracle\.dev/source]`).Raw,
		`["system:apiserver","delete","`+secrets+`/owned","background"]`)
	steps := auditEvents(t, log, `annotations.coracle\.dev/source=="step"`)
	equal(t, "steps", len(steps), 2)
	const summary = "[user.username,impersonatedUser.username,verb,objectRef.name,responseObject.data.k]"
	equal(t, "the first step", steps[0].Get(summary).Raw, `["coracle-admin","ann","create","owner","plain"]`)
	equal(t, "the second step", steps[1].Get(summary).Raw, `["coracle-admin","ann","create","owned"]`)
	whole := auditEvents(t, log, `auditID==`+steps[0].Get("auditID").Raw)
	equal(t, "the undo itself", whole[len(whole)-1].Get(`[stage,verb,annotations.coracle\.dev/method]`).Raw,
		`["ResponseComplete","history","POST"]`)
	text := string(must(os.ReadFile(log))(t))
	equal(t, "the Secret's value", strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVyMg"), false)
	equal(t, "what others may do with the log", must(os.Stat(log))(t).Mode().Perm()&0o077, 0)
}

func TestEveryAnswerHasAnAuditID(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{MaxWatchesPerUser: 1})
	const watch, bob = defaultNamespace + "/pods?watch=1", "Impersonate-User: bob"
	c.allow("default", "bob", `{apiGroups: [""], resources: [pods], verbs: [watch]}`)
	c.watch(watch, bob)
	seen := map[string]bool{}
	for _, got := range []answer{
		c.do("GET", "/version", ""), c.do("GET", "/nothing", ""), c.do("GET", "/metrics", ""),
		c.expect(429, "GET", watch, "", bob), c.as(func(*rest.Config) {}).expect(200, "GET", "/readyz", ""),
		c.as(func(config *rest.Config) { config.BearerToken = "wrong" }).do("GET", "/api", ""),
		c.do("GET", "/api", "", "Audit-ID: "+strings.Repeat("x", 129)), c.do("GET", "/api", "", "Audit-ID: é"),
	} {
		id := got.header.Get("Audit-Id")
		equal(t, "a new ID in place of "+id, len(id) == 36 && !seen[id], true)
		seen[id] = true
	}
}

func TestBadAuditSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "audit.log")
	const valid = auditPolicyHead + "rules: [{level: None}]\n"
	// In UTF-16, the part of this that fits the limit is a valid policy, and decodes to less than the limit.
	long := "\xff\xfe" + strings.Join(strings.Split(valid+strings.Repeat("#", 600<<10), ""), "\x00") + "\x00"
	for want, settings := range map[string]coracle.AuditLog{
		"larger than 1 MiB": {Path: path, PolicyFile: writeAuditPolicy(t, long)},
		"than one document": {Path: path, PolicyFile: writeAuditPolicy(t, valid+"---\n"+valid)},
		// A last line as long as a reader's buffer is read too.
		`unknown field "last"`:  {Path: path, PolicyFile: writeAuditPolicy(t, valid+fmt.Sprintf("%-4096s", "last: line"))},
		"needs the path":        {PolicyFile: "policy.yaml"},
		`no mode "fast"`:        {Path: path, Mode: "fast"},
		"cannot open the audit": {Path: t.TempDir()},
		"no such file":          {Path: path, PolicyFile: path + ".missing"},
		"0 rules":               {Path: path, PolicyFile: writeAuditPolicy(t, auditPolicyHead)},
		`"Loud"`:                {Path: path, PolicyFile: writeAuditPolicy(t, auditPolicyHead+"rules: [{level: Loud}]")},
		`unknown field "user"`:  {Path: path, PolicyFile: writeAuditPolicy(t, auditPolicyHead+"rules: [{level: None, user: [a]}]")},
	} {
		contains(t, refusedStart(t, coracle.Config{AuditLog: settings}), want)
	}
}

func TestAStrictAuditLogOnAFullDiskRefusesRequests(t *testing.T) {
	t.Parallel()
	running := must(coracle.Start(t.Context(), coracle.Config{AuditLog: coracle.AuditLog{Path: "/dev/full", Mode: "blocking-strict"}}))(t)
	defer func() { contains(t, fmt.Sprint(running.Close()), "the audit log lacks", "no space") }()
	c := must(newServer("coracle", running.RESTConfig(), ""))(t).client(t)
	eventually(t, "the log fails", func() bool {
		return strings.Contains(string(c.expect(200, "GET", "/metrics", "").body), "\ncoracle_audit_log_failing 1\n")
	})
	contains(t, c.expect(500, "POST", defaultNamespace+"/configmaps", "metadata: {name: a}").String(), "audit log cannot be written")
	c.expect(200, "GET", "/livez", "")
}

func TestEnvtestKeepsAnAuditLogAndLogsRequests(t *testing.T) {
	t.Parallel()
	assets, dir := t.TempDir(), t.TempDir()
	output, status := coracleCommand(t, "", "envtest", assets)
	equal(t, output, status, 0)
	stderr := must(os.Create(filepath.Join(dir, "stderr")))(t)
	defer func() { check(t, stderr.Close()) }()
	environment := &envtest.Environment{}
	environment.ControlPlane.Etcd = &envtest.Etcd{Path: filepath.Join(assets, "etcd")}
	apiserver := environment.ControlPlane.GetAPIServer()
	apiserver.Path, apiserver.Err = filepath.Join(assets, "kube-apiserver"), stderr
	apiserver.Configure().Append("audit-log-path", filepath.Join(dir, "audit.log")).Append("audit-log-maxsize", "1").
		Append("audit-policy-file", writeAuditPolicy(t, auditPolicyHead+"rules: [{level: Metadata}]")).
		Append("v", "3").Append("logging-format", "json")
	c := must(newServer("coracle", must(environment.Start())(t), ""))(t).client(t)
	c.expect(404, "GET", defaultNamespace+"/configmaps/a", "", "Audit-ID: mine")
	check(t, environment.Stop())
	equal(t, "events", len(auditEvents(t, filepath.Join(dir, "audit.log"), `auditID=="mine"`)), 2)
	logged := gjson.Get(string(must(os.ReadFile(stderr.Name()))(t)), `..#(auditID=="mine").[msg,verb,code]`)
	equal(t, "the line of the log", logged.Raw, `["request","get",404]`)
}
