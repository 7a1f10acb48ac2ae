package test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/trace"
)

const (
	usersRoute = "/coracle/v1/users"
	keysRoute  = "/coracle/v1/keys"
	adminRoute = usersRoute + "/coracle-admin"
)

// withIssued returns a client with the credential of an answer, which trusts only that credential's authority.
func (c *client) withIssued(issued answer) *client {
	return c.as(func(config *rest.Config) {
		config.CAData = []byte(issued.get("credential.authority").Str)
		config.CertData = []byte(issued.get("credential.certificate").Str)
		config.KeyData = []byte(issued.get("credential.privateKey").Str)
	})
}

func (c *client) addUser(body string) *client {
	c.t.Helper()
	return c.withIssued(c.expect(200, "POST", usersRoute, body))
}

// printedKubeconfig runs a command whose standard output must be a kubeconfig and nothing else.
func (c *client) printedKubeconfig(args ...string) *client {
	c.t.Helper()
	command := c.command("kubectl")
	command.Path = must(shared.binary())(c.t)
	command.Args = append([]string{command.Path}, args...)
	var summary bytes.Buffer
	command.Stderr = &summary
	printed, err := command.Output()
	if err != nil {
		c.t.Fatalf("coracle %v: %v\n%s", args, err, &summary)
	}
	user := c.withRESTConfig(must(clientcmd.RESTConfigFromKubeConfig(printed))(c.t))
	user.kubeconfig = filepath.Join(c.t.TempDir(), "kubeconfig")
	check(c.t, os.WriteFile(user.kubeconfig, printed, 0o600))
	return user
}

// expectRevoked requires that a watch ends, and shows no further object first.
func (s *stream) expectRevoked() {
	s.t.Helper()
	for event := s.next(); event.Exists(); event = s.next() {
		equal(s.t, "an event after the revocation", event.Get("object.code").Int(), 401)
	}
}

// onEachStoreWithPeer gives a test two clients, which on PostgreSQL are of different replicas.
func onEachStoreWithPeer(t *testing.T, test func(t *testing.T, a, b *client)) {
	t.Parallel()
	for _, name := range []string{"memory", "sqlite"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, c := ownServer(t, coracle.Config{DataDir: t.TempDir(), Store: name})
			test(t, c, c)
		})
	}
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		address := emptyDatabase(t)
		_, a := ownServer(t, coracle.Config{DataDir: t.TempDir(), Store: address})
		_, b := ownServer(t, coracle.Config{DataDir: t.TempDir(), Store: address, CacheBytes: noCache})
		test(t, a, b)
	})
}

func TestRevokingAndRotatingEndCredentialsAndWatches(t *testing.T) {
	onEachStoreWithPeer(t, func(t *testing.T, a, b *client) {
		const maps = defaultNamespace + "/configmaps"
		ann := a.addUser("{name: ann, groups: [crew], role: edit, namespace: default}").atReplica(b)
		bo := a.addUser("{name: bo, role: view}").atReplica(b)
		equal(t, "ann", ann.whoAmI(), `["ann",["crew","system:authenticated"]]`)
		ann.expect(403, "GET", "/api/v1/configmaps", "")
		annSees, boSees := ann.watch(maps+"?watch=1"), bo.watch(maps+"?watch=1")

		rotated := a.withIssued(a.expect(200, "PUT", usersRoute+"/ann", "")).atReplica(b)
		ann.expect(401, "GET", maps, "")
		ann.expect(401, "GET", "/version", "")
		rotated.expect(201, "POST", maps, "metadata: {name: first}")
		annSees.expectRevoked()
		boSees.expect("ADDED first")
		equal(t, "ann, rotated", rotated.whoAmI(), `["ann",["crew","system:authenticated"]]`)

		idle := rotated.watch(defaultNamespace + "/secrets?watch=1")
		contains(t, a.expect(200, "DELETE", usersRoute+"/ann", "").get("notes").Raw, "deleted the RoleBinding")
		rotated.expect(401, "GET", maps, "")
		idle.expectRevoked()
		equal(t, "the list", b.expect(200, "GET", usersRoute, "").get("users.#.[name,state]").Raw,
			`[["coracle-admin","Active"],["ann","Revoked"],["bo","Active"]]`)
		a.expect(409, "PUT", usersRoute+"/ann", "")

		const record = "/coracle/v1/users.coracle.dev/ann"
		past := b.expect(200, "GET", record+"/history", "")
		equal(t, "the history", past.get("revisions.#.verb").Raw, `["add","rotate","revoke"]`)
		equal(t, "its author", past.get("revisions.2.user").Str, "coracle-admin")
		equal(t, "a private key in history", bytes.Contains(past.body, []byte("PRIVATE")), false)
		contains(t, a.expect(400, "GET", record+"/undo", "").get("message").Str, "never undone")
		a.expect(400, "POST", record+"/undo?to="+past.get("revisions.1.revision").Raw+"&latest="+past.get("revisions.2.revision").Raw, "")
		rotated.expect(401, "GET", maps, "")

		a.addUser("{name: ann}").atReplica(b).expect(403, "GET", maps, "")
		ann.expect(401, "GET", "/apis", "")
		rotated.expect(401, "GET", "/apis", "")

		admin := a.withIssued(a.expect(200, "PUT", adminRoute, ""))
		b.expect(401, "GET", "/apis", "")
		admin.atReplica(b).expect(201, "POST", maps, "metadata: {name: second}")
		boSees.expect("ADDED second")
		a.kubectl("get", "configmap", "second")
		eventually(t, "the other replica has rewritten its kubeconfig", func() bool {
			return bytes.Equal(must(clientcmd.BuildConfigFromFlags("", b.kubeconfig))(t).CertData, admin.config.CertData)
		})
	})
}

func TestRevokingAServiceAccountEndsItsTokensAndStreams(t *testing.T) {
	onEachStoreWithPeer(t, func(t *testing.T, a, b *client) {
		const watched, account = defaultNamespace + "/configmaps?watch=1", usersRoute + "/system:serviceaccount:default:robot"
		leaked := a.robotToken().atReplica(b)
		for range 2 {
			plain, socket := leaked.watch(watched), must(dialWatch(b, leaked.config.BearerToken, watched, ""))(t)
			a.expect(200, "DELETE", account, "")
			leaked.expect(401, "GET", "/apis", "")
			review := b.expect(201, "POST", authenticationPath+"/tokenreviews", "spec: {token: "+leaked.config.BearerToken+"}")
			equal(t, "the review", review.get("status.authenticated").Bool(), false)
			plain.expectRevoked()
			check(t, socket.SetReadDeadline(time.Now().Add(patience)))
			equal(t, "what the WebSocket still gets", string(must(io.ReadAll(socket))(t)), "")

			leaked = b.robotToken()
			leaked.atReplica(a).expect(200, "GET", "/apis", "")
		}
	})
}

func TestARevocationEndsTheTraceAndTheFeed(t *testing.T) {
	onEachStoreWithPeer(t, func(t *testing.T, a, b *client) {
		ann := a.addUser("{name: ann, role: cluster-admin}").atReplica(b)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		stream := must(trace.Follow(ctx, ann.config, trace.Filter{User: "nobody"}))(t)
		defer func() { _ = stream.Close() }()
		feed := ann.watch("/coracle/v1/changes?follow=1&resource=secrets")
		a.expect(200, "DELETE", usersRoute+"/ann", "")
		a.expect(201, "POST", defaultNamespace+"/secrets", "metadata: {name: later}")
		page := feed.next()
		for ; page.Exists() && !page.Get("error").Exists(); page = feed.next() {
			equal(t, "the changes after the revocation", page.Get("changes.#").Int(), 0)
		}
		equal(t, "the feed's last line", page.Get("error.code").Int(), 401)
		_, err := stream.Next()
		contains(t, fmt.Sprint(err), "the credentials are no longer valid")
	})
}

func TestThoseWhoManageUsersCannotLockOutThePrivileged(t *testing.T) {
	t.Parallel()
	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	check(t, os.WriteFile(tokens, []byte("one,root,1,system:masters\ntwo,bo,2\n"), 0o600))
	_, c := ownServer(t, coracle.Config{TokenFile: tokens})
	lead := c.addUser("name: lead")
	c.allow("", "lead", `{apiGroups: [coracle.dev], resources: [users], verbs: ["*"]}`)
	lead.expect(403, "DELETE", usersRoute+"/root", "")
	lead.expect(403, "DELETE", usersRoute+"/system:coracle:register", "")
	lead.expect(200, "DELETE", usersRoute+"/bo", "")
	c.withToken("one").expect(200, "GET", "/apis", "")
	c.expect(422, "DELETE", usersRoute+"/system:anonymous", "")
}

func TestChangesToUsersAreAuditedWithoutTheirKeys(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit.log")
	policy := writeAuditPolicy(t, auditPolicyHead+"rules: [{level: RequestResponse}]\n")
	running, c := ownServer(t, coracle.Config{AuditLog: coracle.AuditLog{Path: log, PolicyFile: policy}})
	c.addUser("{name: ann, role: view}")
	c.expect(200, "PUT", usersRoute+"/ann", "")
	c.expect(200, "DELETE", usersRoute+"/ann", "")
	c.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 60")
	check(t, running.Close())
	var steps []string
	for _, event := range auditEvents(t, log, `annotations.coracle\.dev/source=="step"`) {
		if event.Get("objectRef.apiGroup").Str == "coracle.dev" {
			steps = append(steps, event.Get("objectRef.resource").Str+"/"+event.Get("objectRef.name").Str)
		}
	}
	equal(t, "the changes", strings.Join(steps, " "), "users/ann users/ann users/ann users/coracle-admin keys/authority")
	equal(t, "a private key in the log", bytes.Contains(must(os.ReadFile(log))(t), []byte("PRIVATE")), false)
}

func TestACopyOfTheStoreKeepsRevocationsAndRotations(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), emptyDatabase(t)
	running, c := ownServer(t, coracle.Config{DataDir: dir})
	ann, bo, robot := c.addUser("name: ann"), c.addUser("name: bo"), c.robotToken()
	c.expect(200, "DELETE", usersRoute+"/ann", "")
	c.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 0")
	c.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 3600")
	admin := c.withIssued(c.expect(200, "PUT", adminRoute, ""))
	check(t, running.Close())
	check(t, coracle.CopyStore(t.Context(), dir, address, nil))
	_, copied := ownServer(t, coracle.Config{DataDir: dir, Store: address})
	for _, ended := range []*client{ann, robot, c} {
		ended.atReplica(copied).expect(401, "GET", "/apis", "")
	}
	for _, valid := range []*client{bo, admin, copied} {
		valid.atReplica(copied).expect(200, "GET", "/apis", "")
	}
}

func TestARevocationEndsAWriteThatWaitsForItsBody(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	ann := c.addUser("{name: ann, role: edit, namespace: default}")
	// The server asks for the body once it has authorized the request.
	var revoked answer
	var revokeErr error
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		Got100Continue: func() { revoked, revokeErr = c.try("DELETE", usersRoute+"/ann", "") },
	})
	body, unsent := io.Pipe()
	defer func() { _ = unsent.Close() }()
	request := must(http.NewRequestWithContext(ctx, "POST", c.config.Host+defaultNamespace+"/configmaps", body))(t)
	request.Header.Set("Expect", "100-continue")
	request.Header.Set("Content-Type", "application/json")
	response := must(ann.http.Do(request))(t) //nolint:bodyclose // it is closed below
	defer func() { _ = response.Body.Close() }()
	equal(t, "the revocation", must(revoked, revokeErr)(t).code, 200)
	equal(t, "the write", response.StatusCode, 401)
}

func TestAWatchEndsWithItsCertificate(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	brief := c.addUser("{name: brief, role: view, ttlSeconds: 3}")
	// On a slow machine the certificate may have expired already, and then the answer is a 401.
	got := brief.do("GET", defaultNamespace+"/configmaps?watch=1", "")
	if got.code != 200 && got.code != 401 {
		t.Fatal(got)
	}
	brief.expect(401, "GET", "/apis", "")
	equal(t, "the state", c.expect(200, "GET", usersRoute, "").get("users.1.state").Str, "Expired")
}

func TestManagingUsersGrantsNothingThatTheCallerLacks(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace("other")
	lead := c.addUser("{name: lead, groups: [crew], role: admin, namespace: default}")
	for _, route := range [][2]string{
		{"GET", usersRoute}, {"POST", usersRoute}, {"PUT", usersRoute + "/lead"}, {"DELETE", usersRoute + "/lead"},
		{"GET", keysRoute}, {"PUT", keysRoute + "/token-key"},
	} {
		lead.expect(403, route[0], route[1], "")
	}
	c.expect(201, "POST", rbacPath+"/clusterroles",
		`{metadata: {name: people}, rules: [{apiGroups: [coracle.dev], resources: [users, keys], verbs: ["*"]}]}`)
	bind := func(path, role, user string) {
		c.expect(201, "POST", rbacPath+path,
			"{metadata: {name: "+user+"}, roleRef: {kind: ClusterRole, name: "+role+"}, subjects: [{kind: User, name: "+user+"}]}")
	}
	bind("/clusterrolebindings", "people", "lead")
	bind("/namespaces/other/rolebindings", "view", "bound")
	bind("/namespaces/default/rolebindings", "not-yet", "waiting")
	c.addUser("{name: boss, role: cluster-admin}")
	c.addUser("{name: ops, groups: [ops]}")

	for body, code := range map[string]int{
		"{name: x, groups: ['system:masters']}": 403, "{name: x, groups: [ops]}": 403,
		"{name: x, role: view}": 403, "{name: x, role: view, namespace: other}": 403,
		"{name: x, role: cluster-admin, namespace: default}": 403, "{name: x, role: none, namespace: default}": 404,
		"{name: bound}": 403, "{name: waiting}": 403, "{name: boss}": 409, "{name: coracle-admin}": 409,
		"{name: 'system:serviceaccount:default:robot'}": 422, "{name: 'system:apiserver'}": 422,
		`{name: "a\eb"}`: 422, "{name: 'boss '}": 422, "{}": 422, "{name: x, ttlSeconds: -1}": 422, "{name: x, group: [a]}": 400,
	} {
		equal(t, body, lead.do("POST", usersRoute, body).code, code)
	}
	for _, name := range []string{"boss", "ops", "coracle-admin"} {
		lead.expect(403, "PUT", usersRoute+"/"+name, "")
	}
	lead.expect(403, "DELETE", adminRoute, "")
	lead.expect(403, "PUT", keysRoute+"/authority", "overlapSeconds: 60")
	c.expect(400, "PUT", keysRoute+"/authority", "")
	c.expect(400, "DELETE", usersRoute+"/boss?dryRun=All", "")
	equal(t, "the users", c.expect(200, "GET", usersRoute, "").get("users.#.name").Raw, `["coracle-admin","boss","lead","ops"]`)
	equal(t, "the bindings", c.expect(200, "GET", rbacPath+"/namespaces/default/rolebindings", "").get("items.#").Int(), 2)

	lead.addUser("{name: mate, groups: [crew], role: edit, namespace: default}").expect(200, "GET", defaultNamespace+"/secrets", "")
	lead.expect(200, "PUT", usersRoute+"/mate", "")
	lead.withIssued(lead.expect(200, "PUT", usersRoute+"/lead", "")).expect(200, "DELETE", usersRoute+"/mate", "")
}

func TestUserCommands(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	running, c := ownServer(t, coracle.Config{DataDir: dir})
	c.createNamespace("harbour")
	ann := c.printedKubeconfig("user", "add", "ann@example.com", "--group", "a,b", "--role", "edit", "-n", "harbour", "--ttl", "2d")
	ann.kubectl("create", "configmap", "hers")
	c.expect(200, "GET", "/api/v1/namespaces/harbour/configmaps/hers", "")
	contains(t, c.mustCoracle("user", "list"), "ann@example.com", "a,b", "edit in harbour", "coracle-admin")
	output, status := ann.coracle("", "user", "list")
	contains(t, output, `cannot list resource "users" in API group "coracle.dev"`)
	equal(t, "status", status, 1)
	c.printedKubeconfig("user", "rotate", "ann@example.com").kubectl("get", "configmap", "hers")
	ann.expect(401, "GET", "/apis", "")

	const odd = "https://id.example.com/#100%"
	unlisted := c.withRESTConfig(must(running.RESTConfigFor(odd, "system:masters"))(t))
	unlisted.expect(200, "GET", "/apis", "")
	contains(t, c.mustCoracle("user", "revoke", odd), "Revoked", "check its spelling")
	unlisted.expect(401, "GET", "/apis", "")
	equal(t, "its name", gjson.Get(c.mustCoracle("user", "list", "-o", "json"), "users.2.name").Str, odd)
	c.withRESTConfig(must(running.RESTConfigFor(odd))(t)).expect(200, "GET", "/apis", "")

	c.printedKubeconfig("user", "rotate-authority", "--overlap", "1d").kubectl("get", "namespaces")
	contains(t, c.mustCoracle("user", "keys"), "original", "trusted until")
	contains(t, c.mustCoracle("history", "users.coracle.dev/ann@example.com"), "by coracle-admin (rotate) with coracle")
	contains(t, c.mustCoracle("user", "revoke", "coracle-admin"), "coracle user recover")
	c.withRESTConfig(running.RESTConfig()).expect(401, "GET", "/apis", "")
	output, _ = coracleCommand(t, "", "user", "recover", dir)
	contains(t, output, "in use by another server")
	check(t, running.Close())
	recovered := c.printedKubeconfig("user", "recover", dir)
	_, again := ownServer(t, coracle.Config{DataDir: dir})
	recovered.atReplica(again).expect(200, "GET", usersRoute, "")
	again.kubectl("get", "namespaces")
	c.atReplica(again).expect(401, "GET", "/apis", "")
}

func TestUserCommandsSayWhenTheServerIsNotCoracle(t *testing.T) {
	t.Parallel()
	if !hasReference() {
		t.Skip("CORACLE_REFERENCE is not set")
	}
	c := must(shared.reference())(t).client(t)
	for _, args := range []string{"user list", "user add ann", "user revoke ann"} {
		output, status := c.coracle("", strings.Fields(args)...)
		contains(t, output, "it is not Coracle")
		equal(t, "status", status, 1)
	}
}

func TestTheAdminOfANamespaceHasItsHistoryAndItsProtection(t *testing.T) {
	t.Parallel()
	const (
		path    = defaultNamespace + "/configmaps/notes"
		past    = "/coracle/v1/namespaces/default/configmaps/notes"
		protect = `metadata: {annotations: {coracle.dev/protect: "true"}}`
		lift    = `metadata: {annotations: {coracle.dev/protect: null}}`
	)
	for _, restricted := range []bool{false, true} {
		_, c := ownServer(t, coracle.Config{RestrictProtection: restricted})
		admin := c.addUser("{name: ann, role: admin, namespace: default}")
		editor := c.addUser("{name: ed, role: edit, namespace: default}")
		editor.expect(201, "POST", defaultNamespace+"/configmaps", "{metadata: {name: notes}, data: {a: good}}")
		editor.expect(200, "PATCH", path, "data: {a: bad}", mergePatch)
		editor.expect(403, "GET", past+"/history", "")
		admin.expect(403, "GET", "/coracle/v1/namespaces/kube-system/configmaps/notes/history", "")
		admin.expect(403, "GET", "/coracle/v1/users.coracle.dev/ann/history", "")
		revisions := admin.expect(200, "GET", past+"/history", "").get("revisions.#.revision").Array()
		at := "/coracle/v1/at/" + revisions[0].Raw
		for _, route := range []string{at, at + "/apis", at + "/api/v1", at + path} {
			admin.expect(200, "GET", route, "")
			editor.expect(403, "GET", route, "")
		}
		for _, elsewhere := range []string{"/api/v1/configmaps", "/api/v1/namespaces/kube-system/configmaps", "/api/v1/namespaces"} {
			admin.expect(403, "GET", at+elsewhere, "")
		}
		admin.expect(200, "GET", "/coracle/v1/changes?namespace=default", "")
		admin.expect(403, "GET", "/coracle/v1/changes?namespace=kube-system", "")
		editor.expect(403, "GET", "/coracle/v1/changes?namespace=default", "")
		outside := c.expect(201, "POST", "/api/v1/namespaces/kube-system/configmaps", "metadata: {name: notes}").version()
		admin.expect(403, "POST", "/coracle/v1/namespaces/kube-system/configmaps/notes/undo?latest="+outside, "")
		admin.expect(200, "POST", past+"/undo?to="+revisions[0].Raw+"&latest="+revisions[1].Raw, "")
		equal(t, "after the undo", editor.expect(200, "GET", path, "").get("data.a").Str, "good")

		code := 200
		if restricted {
			code = 403
		}
		editor.expect(code, "PATCH", path, protect, mergePatch)
		admin.expect(200, "PATCH", path, protect, mergePatch)
		editor.expect(200, "PATCH", path, "data: {a: better}", mergePatch)
		editor.expect(code, "PUT", path, "metadata: {name: notes}")
		editor.expect(code, "PATCH", path, lift, mergePatch)
		admin.expect(200, "PATCH", path, lift, mergePatch)
		editor.expect(code, "PATCH", path, `metadata: {annotations: {coracle.dev/protect: "false"}}`, mergePatch)
		created := editor.do("POST", defaultNamespace+"/configmaps", `metadata: {name: new, annotations: {coracle.dev/protect: ""}}`)
		equal(t, "a create with the annotation is refused", created.code == 403, restricted)
	}
}

func TestABindingCannotChangeProtectionWithoutTheVerbOnItsPod(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{RestrictProtection: true})
	const roles = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles"
	const binds = `{apiGroups: [""], resources: [bindings, pods/binding], verbs: ["*"]}`
	c.expect(201, "POST", roles, "{metadata: {name: binder}, rules: ["+binds+"]}")
	c.expect(201, "POST", roles, "{metadata: {name: keeper}, rules: ["+binds+
		`, {apiGroups: [""], resources: [pods], resourceNames: [a, b], verbs: [protect]}]}`)
	binder := c.addUser("{name: bo, role: binder, namespace: default}")
	keeper := c.addUser("{name: kay, role: keeper, namespace: default}")
	for name, route := range map[string]string{"a": "/pods/a/binding", "b": "/bindings"} {
		c.expect(201, "POST", defaultNamespace+"/pods", "{metadata: {name: "+name+
			`, annotations: {coracle.dev/protect: "true"}}, spec: {containers: [{name: app, image: app}]}}`)
		state := func() string {
			return c.expect(200, "GET", defaultNamespace+"/pods/"+name, "").get("[metadata.annotations,spec.nodeName]").Raw
		}
		plain := "{metadata: {name: " + name + "}, target: {name: node}}"
		lifting := "{metadata: {name: " + name + `, annotations: {coracle.dev/protect: "false"}}, target: {name: node}}`
		binder.expect(201, "POST", defaultNamespace+route+"?dryRun=All", plain)
		contains(t, binder.expect(403, "POST", defaultNamespace+route, lifting).get("message").Str, `the verb "protect"`)
		equal(t, "after the refusal at "+route, state(), `[{"coracle.dev/protect":"true"}]`)
		keeper.expect(201, "POST", defaultNamespace+route, lifting)
		equal(t, "after the binding at "+route, state(), `[{"coracle.dev/protect":"false"},"node"]`)
	}
}
