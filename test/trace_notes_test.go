package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/trace"
)

func TestTheTraceTellsDryRunsFromRealWrites(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	traced := openTrace(t, c.config, trace.Filter{})
	const maps, pods = defaultNamespace + "/configmaps", defaultNamespace + "/pods"
	c.expect(201, "POST", pods, "{metadata: {name: p}, spec: {containers: [{name: a, image: a}]}}")
	for _, request := range []struct {
		code               int
		method, path, body string
		dryRun             bool
	}{
		{201, "POST", maps + "?dryRun=%41ll", "metadata: {name: a}", true},
		{201, "POST", maps + "?fieldManager=dryRun=All", "metadata: {name: a}", false},
		{200, "GET", maps + "/a?dryRun=All", "", false},
		{200, "DELETE", maps + "/a", "dryRun: [All]", true},
		{200, "DELETE", maps + "/a?dryRun=All", "propagationPolicy: Background", false},
		{201, "POST", pods + "/p/eviction", "{metadata: {name: p}, deleteOptions: {dryRun: [All]}}", true},
		{201, "POST", pods + "/p/eviction", "metadata: {name: p}", false},
	} {
		got := traced(c.expect(request.code, request.method, request.path, request.body))
		equal(t, fmt.Sprint(request), got.DryRun, request.dryRun)
	}
}

func TestPagesAndSelectionsAreNoHotLoop(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	traced := openTrace(t, c.config, trace.Filter{})
	const roles, requests = rbacPath + "/clusterroles", 25
	for i := range requests {
		c.expect(201, "POST", roles, fmt.Sprintf("metadata: {name: r%d}", i))
	}
	token := ""
	for i := range requests {
		page := c.expect(200, "GET", roles+"?limit=1&continue="+token, "")
		token = page.get("metadata.continue").Str
		equal(t, "repeats of a page", traced(page).HotLoop, 0)
		equal(t, "repeats of a selection", traced(c.expect(200, "GET", fmt.Sprint(roles, "?labelSelector=k", i), "")).HotLoop, 0)
	}
}

func TestTheTraceHasTheNarrowestRightsThatAdmissionChecks(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{RestrictProtection: true, EnableAdmissionPlugins: []string{"OwnerReferencesPermissionEnforcement"}})
	const maps, bob = defaultNamespace + "/configmaps", "Impersonate-User: bob"
	const policies = registrationPath + "/validatingadmissionpolicies"
	c.allow("", "bob", `{apiGroups: ["*"], resources: [configmaps, validatingadmissionpolicies, users], verbs: [create]}`)
	owner := c.expect(201, "POST", maps, "metadata: {name: owner}").get("metadata.uid").Str
	traced := openTrace(t, c.config, trace.Filter{})
	for _, write := range []struct {
		code       int
		path, body string
		right      trace.Action
	}{
		{
			403, maps, `metadata: {name: a, annotations: {coracle.dev/protect: "true"}}`,
			trace.Action{Verb: "protect", Resource: "configmaps", Namespace: "default", Name: "a"},
		},
		{
			403, maps, "metadata: {name: b, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, blockOwnerDeletion: true, uid: " + owner + "}]}",
			trace.Action{Verb: "update", Resource: "configmaps", Subresource: "finalizers", Namespace: "default", Name: "owner"},
		},
		{
			422, policies, `{metadata: {name: v}, spec: {paramKind: {apiVersion: v1, kind: Secret}, validations: [{expression: "true"}],
				matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}}}`,
			trace.Action{Verb: "get", Resource: "secrets"},
		},
	} {
		refusal := traced(c.expect(write.code, "POST", write.path, write.body, bob))
		equal(t, "the missing right", fmt.Sprint(refusal.Missing), fmt.Sprint(&write.right))
		equal(t, "a denial", trace.Filter{Denied: true}.Matches(refusal), true)
		rights := traced(c.expect(201, "POST", write.path, write.body)).Rights
		equal(t, "the administrator's further rights", fmt.Sprint(rights[1:]), fmt.Sprint([]trace.Action{write.right}))
	}

	// To add a user, the right to impersonate them is only one of two ways, so it is not what bob lacks.
	c.allow("", "bob", `{apiGroups: ["*"], resources: [rolebindings], verbs: [create]}`)
	refusal := traced(c.expect(403, "POST", "/coracle/v1/users", `{"name": "eve", "role": "admin", "namespace": "default"}`,
		bob, "Content-Type: application/json"))
	contains(t, refusal.String(), "not currently held")
	contains(t, traced(c.expect(403, "GET", "/coracle/v1/changes", "", bob)).String(), "that takes the verbs get and history")
}

func TestASecretThatIsAParamStaysOutOfTheTraceAndTheLog(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit.log")
	running, c := ownServer(t, coracle.Config{AuditLog: coracle.AuditLog{Path: log}})
	c.expect(201, "POST", defaultNamespace+"/secrets", "{metadata: {name: s}, stringData: {k: hunter2}}")
	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicies", `{metadata: {name: v}, spec: {
		paramKind: {apiVersion: v1, kind: Secret}, validations: [{expression: "false", messageExpression: "string(params.data.k)"}],
		matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}}}`)
	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicybindings", `{metadata: {name: b}, spec: {
		policyName: v, validationActions: [Deny], paramRef: {name: s, namespace: default, parameterNotFoundAction: Deny}}}`)
	traced := openTrace(t, c.config, trace.Filter{})
	hasValue := func(text string) bool {
		return strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVyMg")
	}
	got := c.expect(422, "POST", defaultNamespace+"/configmaps", "metadata: {name: a}")
	equal(t, "the value in the answer", hasValue(got.String()), true)
	record := string(must(json.Marshal(traced(got)))(t))
	equal(t, "the value in "+record, hasValue(record), false)
	contains(t, record, `"policy":"v"`)
	check(t, running.Close())
	equal(t, "the value in the log", hasValue(string(must(os.ReadFile(log))(t))), false)
}

func TestAQueryOnSecretsLeavesNoValueInAMetadataLog(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit.log")
	running, c := ownServer(t, coracle.Config{AuditLog: coracle.AuditLog{Path: log}})
	const query = "?limit=1&where=hunter2&sortBy=data.k&continue=hunter2"
	c.do("GET", defaultNamespace+"/secrets"+query, "", "Audit-ID: secrets")
	c.do("GET", defaultNamespace+"/configmaps"+query, "", "Audit-ID: maps")
	check(t, running.Close())
	uriOf := func(id string) string { return auditEvents(t, log, `auditID=="`+id+`"`)[0].Get("requestURI").Str }
	equal(t, "the URI", uriOf("secrets"), defaultNamespace+"/secrets?limit=1&where=WITHHELD&sortBy=data.k&continue=WITHHELD")
	equal(t, "that of another kind", uriOf("maps"), defaultNamespace+"/configmaps"+query)
}

func TestTheTraceWithholdsOnlyWhatCouldBeASecret(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	traced := openTrace(t, c.config, trace.Filter{})
	const account = defaultNamespace + "/serviceaccounts/a?fieldManager=m"
	invalid := c.expect(422, "PATCH", account,
		`{apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: s}], metadata: {name: a, labels: {k: "no good"}}}`, applyPatch)
	contains(t, traced(invalid).Message, "no good")
	misdirected := c.do("PATCH", account, "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: hunter2}}", applyPatch)
	contains(t, traced(misdirected).Message, "withheld")
}

func TestAClientsTextStaysTextInTheAuditLog(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit.log")
	running, c := ownServer(t, coracle.Config{AuditLog: coracle.AuditLog{Path: log}})
	c.expect(404, "GET", defaultNamespace+"/configmaps/a%C2%9B2J%7F%0A", "", "Audit-ID: mine")
	check(t, running.Close())
	event := auditEvents(t, log, `auditID=="mine"`)[0]
	equal(t, "the name", event.Get("objectRef.name").Str, "a\u009b2J\x7f\n")
	equal(t, "a control character in "+event.Raw, strings.ContainsAny(event.Raw, "\u009b\x7f"), false)
}
