package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/trace"
)

func TestTheTraceExplainsTheStepsOfATransaction(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	traced := map[string]string{}
	_, c := ownServer(t, coracle.Config{Trace: func(r trace.Request) {
		mu.Lock()
		defer mu.Unlock()
		traced[r.ID] += r.String() + "\n"
	}})
	c.allow("default", "bob", `{apiGroups: [""], resources: [secrets, configmaps], verbs: [create, patch, get]}`)
	const secret, configMap = `"apiVersion": "v1", "kind": "Secret", "name": "s"`, `"apiVersion": "v1", "kind": "ConfigMap", "name": "m"`
	const create = `{"verb": "create", ` + secret + `, "object": {"metadata": {"name": "s"}, "stringData": {"k": "hunter2"}}}`
	patch := func(object, patch string) string { return `{"verb": "patch", ` + object + `, "patch": ` + patch + `}` }
	for i, step := range []struct {
		code                 int
		query, steps, traced string
	}{
		{
			200, "", create + `, {"verb": "create", ` + configMap + `, "object": {"metadata": {"name": "m"}}}`,
			"201 coracle-admin as bob (test) create secrets/s in default, step",
		},
		{200, "", patch(secret, "{}"), "changed nothing"},
		{200, "?dryRun=All", patch(secret, `{"data": {"a": ""}}`), "patch secrets/s in default, dry run, step"},
		{200, "", `{"verb": "require", ` + secret + `}`, "get secrets/s in default, step"},
		{403, "", `{"verb": "delete", ` + secret + `}`, `verbs: ["delete"], resourceNames: ["s"]`},
		{409, "", create, "coracle-admin as bob (test) wrote first: create"},
		{422, "", patch(secret, `{"data": {"k": "hunter2!"}}`), "withheld"},
		{422, "", patch(configMap, `{"data": {"no good": ""}}`), "no good"},
	} {
		id := fmt.Sprint("transaction-", i)
		c.expect(step.code, "POST", "/coracle/v1/transactions"+step.query, `{"namespace": "default", "steps": [`+step.steps+`]}`,
			"Content-Type: application/json", "Impersonate-User: bob", "Audit-ID: "+id)
		mu.Lock()
		text := traced[id]
		mu.Unlock()
		contains(t, text, step.traced)
		equal(t, "the value in "+text, strings.Contains(text, "hunter2"), false)
	}
}

func TestAStrictAuditLogRefusesAnUndoWhoseStepsItWouldLose(t *testing.T) {
	t.Parallel()
	policy := writeAuditPolicy(t, auditPolicyHead+"rules: [{level: Metadata, resources: [{resources: [secrets]}]}]")
	running := must(coracle.Start(t.Context(), coracle.Config{
		AuditLog: coracle.AuditLog{Path: "/dev/full", Mode: "blocking-strict", PolicyFile: policy},
	}))(t)
	defer func() { contains(t, fmt.Sprint(running.Close()), "the audit log lacks") }()
	c := must(newServer("coracle", running.RESTConfig(), ""))(t).client(t)
	c.expect(500, "GET", defaultNamespace+"/secrets", "")
	contains(t, c.expect(500, "POST", "/coracle/v1/namespaces/default/configmaps/owner/undo?latest=1", "").String(), "audit log")
}

func TestAnUndoThatFailsInPartIsRecordedAsSuch(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit.log")
	var incomplete atomic.Int64
	running, c := ownServer(t, coracle.Config{AuditLog: coracle.AuditLog{Path: log}, Trace: func(r trace.Request) {
		if strings.Contains(r.String(), "some of its steps have failed") {
			incomplete.Add(1)
		}
	}})
	const maps = defaultNamespace + "/configmaps"
	owner := c.expect(201, "POST", maps, "metadata: {name: owner}").get("metadata.uid").Str
	c.expect(201, "POST", maps, "metadata: {name: owned, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "+owner+"}]}")
	c.expect(200, "DELETE", maps+"/owner", "")
	c.awaitGone(maps + "/owned")
	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicies", `{metadata: {name: v}, spec: {
		validations: [{expression: "request.dryRun || object.metadata.name != 'owned'"}],
		matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}}}`)
	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicybindings",
		"{metadata: {name: b}, spec: {policyName: v, validationActions: [Deny]}}")
	past := must(history.New(c.config))(t)
	plan := must(past.Plan(t.Context(), history.Ref{Resource: "configmaps", Namespace: "default", Name: "owner"}, history.PlanOptions{}))(t)
	_, err := past.Undo(t.Context(), plan, nil)
	equal(t, "the undo has failed", err != nil, true)
	check(t, running.Close())
	equal(t, "traced failures", incomplete.Load(), 1)
	equal(t, "logged failures", len(auditEvents(t, log, `annotations.coracle\.dev/incomplete`)), 1)
}
