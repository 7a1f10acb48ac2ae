package test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

func TestEachStepIsAuditedAsItsOwnRequest(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit.log")
	// The policy leaves out the transaction itself.
	policy := writeAuditPolicy(t, auditPolicyHead+`rules:
- {level: Metadata, resources: [{resources: [secrets, pods]}]}
- {level: RequestResponse, resources: [{resources: [configmaps]}]}`)
	running, c := ownServer(t, coracle.Config{AuditLog: coracle.AuditLog{Path: log, PolicyFile: policy}})
	c.expect(201, "POST", "/api/v1/namespaces", "metadata: {name: "+c.id+", labels: {pod-security.kubernetes.io/audit: restricted}}")
	secret := createStep("v1", "Secret", "metadata: {name: s}, stringData: {k: hunter2}")
	patchSecret := func(patch string) string {
		return "{verb: patch, apiVersion: v1, kind: Secret, name: s, patch: " + patch + "}"
	}
	pod := createStep("v1", "Pod", "metadata: {name: p}, spec: {containers: [{name: c, image: i}]}")
	c.expect(200, "POST", transactionsPath, c.transactionBody(secret, createMapStep("a"), pod), "Audit-ID: stored")
	c.expect(200, "POST", transactionsPath, c.transactionBody(patchSecret("{}")), "Audit-ID: read")
	c.expect(200, "POST", transactionsPath+"?dryRun=All", c.transactionBody(patchSecret("{data: {l: YQ==}}")), "Audit-ID: dry")
	c.expect(422, "POST", transactionsPath, c.transactionBody(createMapStep("b"), patchSecret("{data: {k: hunter2!}}")), "Audit-ID: invalid")
	c.expect(403, "POST", transactionsPath, c.transactionBody(patchSecret("{}")), "Audit-ID: denied", "Impersonate-User: bob")
	check(t, running.Close())

	const summary = `[verb,requestURI,responseStatus.code,annotations.coracle\.dev/outcome,` +
		`annotations.authorization\.k8s\.io/decision,impersonatedUser.username,responseObject.kind]`
	for id, want := range map[string]string{
		"stored": `["create","/secrets",201,"created","allow"]["create","/configmaps",201,"created","allow","ConfigMap"]` +
			`["create","/pods",201,"created","allow"]`,
		"read":    `["patch","/secrets/s",200,"unchanged","allow"]`,
		"dry":     `["patch","/secrets/s?dryRun=All",200,"updated","allow"]`,
		"invalid": `["create","/configmaps",422,"aborted","allow"]["patch","/secrets/s",422,"refused","allow"]`,
		"denied":  `["patch","/secrets/s",403,"refused","forbid","bob"]`,
	} {
		var got strings.Builder
		for _, event := range auditEvents(t, log, `auditID=="`+id+`"`) {
			got.WriteString(strings.ReplaceAll(event.Get(summary).Raw, "/api/v1/namespaces/"+c.id, ""))
		}
		equal(t, "the events of "+id, got.String(), want)
	}
	violations := auditEvents(t, log, `annotations.pod-security\.kubernetes\.io/audit-violations`)
	equal(t, "the events with a violation", len(violations), 1)
	equal(t, "the violator", violations[0].Get("objectRef.name").Str, "p")
	for _, event := range auditEvents(t, log, "auditID") {
		equal(t, "a Secret's value in "+event.Raw, strings.Contains(event.Raw, "hunter2") || strings.Contains(event.Raw, "aHVudGVyMg"), false)
	}
}

func TestAStrictAuditLogRefusesTheStepsThatItWouldLose(t *testing.T) {
	t.Parallel()
	policy := writeAuditPolicy(t, auditPolicyHead+"rules: [{level: Metadata, verbs: [create], resources: [{resources: [configmaps]}]}]")
	settings := coracle.AuditLog{Path: "/dev/full", Mode: "blocking-strict", PolicyFile: policy}
	running := must(coracle.Start(t.Context(), coracle.Config{AuditLog: settings}))(t)
	defer func() { _ = running.Close() }() // it reports the events that are lost
	c := must(newServer("coracle", running.RESTConfig(), ""))(t).client(t)
	c.createNamespace(c.id)
	eventually(t, "the log fails", func() bool { return c.do("POST", c.transactedMaps(), "metadata: {generateName: a}").code == 500 })
	wantRefusedStep(t, c.transact(500, createMapStep("b")), 0, "audit log cannot be written")
}
