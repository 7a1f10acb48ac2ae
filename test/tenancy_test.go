package test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

func TestTheNextTenantOfANameGetsNoneOfTheLastOnesPast(t *testing.T) {
	t.Parallel()
	// The namespace's start is known at once while it is unchanged, and has to be searched for afterwards.
	for _, edits := range []int{0, 70} {
		t.Run(fmt.Sprint(edits, " edits"), func(t *testing.T) {
			t.Parallel()
			_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
			const namespace, secrets, past = "/api/v1/namespaces/team", "/api/v1/namespaces/team/secrets", "/coracle/v1/namespaces/team/secrets"
			const next, auditor = "Impersonate-User: next", "Impersonate-User: auditor"
			c.createNamespace("team")
			c.expect(201, "POST", secrets, "{metadata: {name: gone}, data: {key: b2xk}}")
			old := c.expect(201, "POST", secrets, "{metadata: {name: reused}, data: {key: b2xk}}").version()
			token := c.expect(200, "GET", secrets+"?limit=1", "").get("metadata.continue").Str
			c.expect(200, "DELETE", namespace, "")
			c.awaitGone(namespace)
			c.createNamespace("team")
			for i := range edits {
				c.expect(200, "PATCH", namespace, fmt.Sprintf(`metadata: {labels: {edit: "%d"}}`, i), mergePatch)
			}
			c.grant("team", "next", "cluster-admin")
			c.allow("", "auditor", `{apiGroups: [""], resources: [secrets], verbs: [get, list, history]}`)
			latest := c.expect(201, "POST", secrets, "{metadata: {name: reused}, data: {key: bmV3}}", next).version()

			never := c.expect(404, "GET", past+"/never/history", "", next).get("message").Str
			equal(t, "the answer for a name of the last tenant",
				c.expect(404, "GET", past+"/gone/history", "", next).get("message").Str, strings.ReplaceAll(never, "never", "gone"))
			deleted := c.expect(200, "GET", past+"/gone/history", "", auditor).get("revisions.1.revision").Raw
			c.expect(404, "GET", past+"/gone/undo", "", next)
			c.expect(404, "POST", past+"/gone/undo?latest="+deleted, "", next)
			values := func(user string) string {
				return c.expect(200, "GET", past+"/reused/history?showSecrets=true", "", user).get("revisions.#.object.data.key").Raw
			}
			equal(t, "what the next tenant reads", values(next), `["bmV3"]`)
			equal(t, "what rights in all namespaces read", values(auditor), `["b2xk","b2xk","bmV3"]`)
			c.expect(410, "GET", past+"/reused/history?before="+latest, "", next)
			c.expect(410, "POST", past+"/reused/undo?latest="+latest+"&to="+old, "", next)

			for _, query := range []string{"watch=1&resourceVersion=" + old, "resourceVersionMatch=Exact&resourceVersion=" + old, "limit=5&resourceVersion=" + old, "continue=" + token} {
				c.expect(410, "GET", secrets+"?"+query, "", next)
			}
			c.expect(410, "GET", "/api/v1/watch/namespaces/team?resourceVersion=1", "", next)
			c.expect(410, "DELETE", secrets+"?dryRun=All&resourceVersionMatch=Exact&resourceVersion="+old, "", next)
			c.expect(200, "GET", secrets+"?continue="+token, "", auditor)
			c.expect(200, "GET", secrets+"?resourceVersionMatch=Exact&resourceVersion="+latest, "", next)

			// Nor can the right to namespaces alone bring the old content into the new one.
			c.allow("", "next", `{apiGroups: [""], resources: [namespaces], verbs: ["*"]}`)
			first := c.expect(200, "GET", "/coracle/v1/namespaces/team/history", "").get("revisions.0.revision").Raw
			refusal := string(c.expect(403, "GET", "/coracle/v1/namespaces/team/undo?to="+first, "", next).body)
			equal(t, "the refusal names a Secret", strings.Contains(refusal, "gone") || strings.Contains(refusal, "reused"), false)
		})
	}
}

func TestAWatchDoesNotOutliveItsNamespace(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const namespace, secrets = "/api/v1/namespaces/team", "/api/v1/namespaces/team/secrets"
	c.createNamespace("team")
	c.grant("team", "last", "edit")
	c.expect(201, "POST", secrets, "metadata: {name: own}")
	last, admin := c.watch(secrets+"?watch=1", "Impersonate-User: last"), c.watch(secrets+"?watch=1")
	c.expect(200, "DELETE", namespace, "")
	last.expect("ADDED own", "DELETED own")
	c.awaitGone(namespace)
	c.createNamespace("team")
	c.expect(201, "POST", secrets, "metadata: {name: of-the-next}")
	equal(t, "the code that ends the watch", last.expect("ERROR").Get("object.code").Int(), 403)
	admin.expect("ADDED own", "DELETED own", "ADDED of-the-next")
}

func TestASlowRequestDoesNotOutliveItsNamespace(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const namespace, secrets = "/api/v1/namespaces/team", "/api/v1/namespaces/team/secrets"
	// Both tenants have an account of one name, so only the token's own check can tell them apart.
	moveIn := func() {
		c.createNamespace("team")
		c.expect(201, "POST", namespace+"/serviceaccounts", "metadata: {name: robot}")
		c.allow("team", "system:serviceaccount:team:robot", `{apiGroups: [""], resources: [secrets], verbs: ["*"]}`)
	}
	moveIn()
	last := c.withToken(c.expect(201, "POST", namespace+"/serviceaccounts/robot/token", "spec: {}").get("status.token").Str)
	events := last.watch(secrets + "?watch=1")
	upload, code := last.startUpload("PATCH", secrets+"/db", "application/merge-patch+json")
	eventually(t, "the patch has been authorized", func() bool { return c.pending() == 1 })
	c.expect(200, "DELETE", namespace, "")
	c.awaitGone(namespace)
	moveIn()
	c.expect(201, "POST", secrets, "metadata: {name: db}")
	must(io.WriteString(upload, "{}"))(t)
	check(t, upload.Close())
	equal(t, "the patch", <-code, 401)
	equal(t, "the watch", events.expect("ERROR").Get("object.code").Int(), 401)
}

func TestAReadOfTheFutureDoesNotOutliveItsNamespace(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const namespace, secrets = "/api/v1/namespaces/team", "/api/v1/namespaces/team/secrets"
	// The server waits three seconds for a revision, which a busy machine may need more than.
	eventually(t, "a read has waited into the next namespace", func() bool {
		c.createNamespace("team")
		c.grant("team", "last", "edit")
		future := c.expect(200, "GET", secrets, "").get("metadata.resourceVersion").Int() + 20
		answered := make(chan answer, 1)
		go func() {
			got, _ := c.try("GET", fmt.Sprint(secrets, "?resourceVersion=", future), "", "Impersonate-User: last")
			answered <- got
		}()
		eventually(t, "the read waits", func() bool { return c.pending() == 1 || len(answered) == 1 })
		for round := range 2 {
			c.expect(200, "DELETE", namespace, "")
			c.awaitGone(namespace)
			if round == 0 {
				c.createNamespace("team")
				for i := range 20 {
					c.expect(201, "POST", secrets, fmt.Sprintf("metadata: {name: next-%d}", i))
				}
				eventually(t, "the read is answered", func() bool { return len(answered) == 1 })
			}
		}
		got := <-answered
		if got.code != 403 && got.code != 504 {
			t.Fatalf("the last tenant gets %s", got)
		}
		return got.code == 403
	})
}

func TestUndoHoldsAStatusToItsOwnRules(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widget, past := c.widgets()+"/a", "/coracle/v1/namespaces/"+c.id+"/widgets."+c.group()+"/a"
	c.expect(201, "POST", strings.TrimSuffix(widget, "/a"), c.widget("a", "", `"size":1`))
	ready := c.expect(200, "PATCH", widget+"/status", "status: {ready: true}", mergePatch).version()
	latest := c.expect(200, "PATCH", widget+"/status", "status: {ready: false}", mergePatch).version()
	const admission = "/apis/admissionregistration.k8s.io/v1"
	c.expect(201, "POST", admission+"/validatingadmissionpolicies", `{metadata: {name: p}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [UPDATE], resources: [widgets/status]}]},
		validations: [{expression: "!object.status.ready", message: never ready}]}}`)
	c.expect(201, "POST", admission+"/validatingadmissionpolicybindings", "{metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}")

	contains(t, c.expect(422, "POST", past+"/undo?latest="+latest, "").String(), "never ready")
	latest = c.expect(200, "PATCH", widget, "spec: {size: 2}", mergePatch).version()
	contains(t, c.expect(200, "POST", past+"/undo?to="+ready+"&latest="+latest, "").get("notes.0").Str, "left out the status", "never ready")
	equal(t, "size and status", c.expect(200, "GET", widget, "").get("[spec.size,status.ready]").Raw, "[1,false]")
}

func TestUndoApprovesOnlyForWhoMayApprove(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	_, key, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	der := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key))(t)
	request := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	const requests, past = "/apis/certificates.k8s.io/v1/certificatesigningrequests", "/coracle/v1/certificatesigningrequests.certificates.k8s.io/"
	const rule = `{apiGroups: [certificates.k8s.io], verbs: ["*"], resources: [signers, certificatesigningrequests, certificatesigningrequests/status%s]}`
	c.allow("", "clerk", fmt.Sprintf(rule, ""))
	c.allow("", "approver", fmt.Sprintf(rule, ", certificatesigningrequests/approval, signers"))
	for user, want := range map[string]string{"clerk": "", "approver": "Approved"} {
		c.expect(201, "POST", requests, "{metadata: {name: "+user+"}, spec: {signerName: example.com/x, usages: [client auth], request: "+request+"}}")
		c.expect(200, "PATCH", requests+"/"+user+"/approval", `status: {conditions: [{type: Approved, status: "True"}]}`, mergePatch)
		c.expect(200, "DELETE", requests+"/"+user, "")
		latest := c.expect(200, "GET", past+user+"/undo", "").get("latest").Raw
		undone := c.expect(200, "POST", past+user+"/undo?latest="+latest, "", "Impersonate-User: "+user)
		equal(t, user+": the condition", c.expect(200, "GET", requests+"/"+user, "").get("status.conditions.0.type").Str, want)
		equal(t, user+": a note says why not", strings.Contains(undone.get("notes.0").Str, "certificatesigningrequests/approval"), want == "")
	}
}

func TestUndoNamesNothingThatItsUserMayNotSee(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace("other")
	c.allow("default", "ann", `{apiGroups: [""], resources: [configmaps], verbs: ["*"]}`)
	for namespace, code := range map[string]int{"default": 403, "other": 200} {
		owner := c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: owner-"+namespace+"}")
		// Protection keeps the one in the other namespace, whose reference has no force, from being collected early.
		secrets := "/api/v1/namespaces/" + namespace + "/secrets"
		c.expect(201, "POST", secrets, fmt.Sprintf(
			`metadata: {name: hidden, annotations: {coracle.dev/protect: "true"}, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner-%s, uid: %s}]}`,
			namespace, owner.get("metadata.uid").Str))
		c.expect(200, "DELETE", defaultNamespace+"/configmaps/owner-"+namespace, "")
		got := c.expect(code, "GET", pastOfDefault+"/configmaps/owner-"+namespace+"/undo", "", "Impersonate-User: ann")
		equal(t, "the Secret in "+namespace+" is named", strings.Contains(string(got.body), "hidden"), false)
	}
}

func TestEscalateWithResourceNamesCoversOnlyAURLWithTheName(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		c.allow(c.id, "ann", `{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, update, list]},
			{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [escalate], resourceNames: [wide]}`)
		roles := rbacPath + "/namespaces/" + c.id + "/roles"
		const ann, role = "Impersonate-User: ann", `{metadata: {name: wide}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}`
		c.once(func(got answer) bool { return got.code == 200 }, "GET", roles, "", ann)
		contains(t, c.expect(403, "POST", roles, role, ann).String(), "not currently held")
		c.expect(201, "PUT", roles+"/wide", role, ann)
	})
}

func TestProtectionNamesNothingThatItsUserMayNotSee(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace("team")
	c.expect(201, "POST", "/api/v1/namespaces/team/secrets", `metadata: {name: hidden, annotations: {coracle.dev/protect: "true"}}`)
	c.allow("", "janitor", `{apiGroups: [""], resources: [namespaces], verbs: [delete]}`)
	refusal := string(c.expect(403, "DELETE", "/api/v1/namespaces/team", "", "Impersonate-User: janitor").body)
	contains(t, refusal, "it holds secrets that are protected")
	equal(t, "the Secret is named", strings.Contains(refusal, "hidden"), false)
}

func TestAnOutageTellsNobodyWhereTheDatabaseIs(t *testing.T) {
	t.Parallel()
	direct := emptyDatabase(t)
	address := must(url.Parse(direct))(t)
	proxy := must(testbed.StartProxy(address.Host))(t)
	defer proxy.Close()
	var log testbed.Log
	_, c := ownServer(t, coracle.Config{Store: proxy.URL(direct), Logger: slog.New(slog.NewTextHandler(&log, nil))})
	proxy.Close()
	_, port, _ := strings.Cut(proxy.Address, ":")
	for _, caller := range []*client{c, c.as(func(*rest.Config) {})} {
		for _, path := range []string{"/api", defaultNamespace + "/secrets", pastOfDefault + "/secrets/s/history"} {
			equal(t, path, caller.expect(503, "GET", path, "").get("message").Str, "the store is unavailable; the server's log has the cause")
		}
	}
	contains(t, log.String(), "the database has failed a request", port)
}
