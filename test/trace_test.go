package test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/trace"
)

// openTrace follows a trace, and returns a function that reads on to the request that got an answer.
func openTrace(t *testing.T, config *rest.Config, filter trace.Filter) func(answer) trace.Request {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	stream := must(trace.Follow(ctx, config, filter))(t)
	t.Cleanup(func() { _ = stream.Close() })
	return func(got answer) trace.Request {
		t.Helper()
		for {
			if event := must(stream.Next())(t); event.Request != nil && event.ID == got.header.Get("Audit-Id") {
				return *event.Request
			}
		}
	}
}

func TestTheTraceExplainsAnswers(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	widgets, traced := c.widgets(), openTrace(t, c.config, trace.Filter{})
	h := startHooks(t, map[string]hookFunc{
		"/size": func(gjson.Result, *http.Request) string {
			return patching(`[{"op":"add","path":"/spec/size","value":1}]`)
		},
		"/veto": func(request gjson.Result, _ *http.Request) string {
			return fmt.Sprintf(`"allowed":%t`, request.Get("name").Str != "bad")
		},
	})
	c.register("mutating", h.at("/size"))
	c.register("validating", h.at("/veto"))
	contains(t, traced(c.expect(400, "POST", widgets, c.widget("bad", "", ""))).String(),
		"400 coracle-admin (test) create widgets."+c.group()+"/bad in "+c.id,
		"mutating webhook h0.example.com: patched", "validating webhook h0.example.com: denied")
	contains(t, traced(c.expect(403, "PATCH", widgets+"/a/status", "{}", mergePatch, "Impersonate-User: bob")).String(),
		"coracle-admin as bob", "missing rule in the namespace "+c.id+`: {apiGroups: ["`+c.group()+
			`"], resources: ["widgets/status"], verbs: ["patch"], resourceNames: ["a"]}`)

	stale := c.expect(201, "POST", widgets, c.widget("a", "", ""))
	first := c.expect(200, "PATCH", widgets+"/a?fieldManager=rival", "spec: {note: won}", mergePatch,
		"Impersonate-User: ann", "Impersonate-Group: system:masters")
	equal(t, "a real change", traced(first).Unchanged, false)
	for _, lost := range []answer{c.expect(409, "PUT", widgets+"/a", string(stale.body)), c.expect(409, "POST", widgets, c.widget("a", "", ""))} {
		r := traced(lost)
		contains(t, r.String(), "coracle-admin as ann (rival) wrote first: patch", "revision "+first.version())
		equal(t, "the ID that was stored with the write", r.Conflict.ID, first.header.Get("Audit-Id"))
	}
	contains(t, traced(c.expect(200, "PATCH", widgets+"/a", "spec: {note: won}", mergePatch)).String(), "changed nothing")
	equal(t, "a dry run", traced(c.expect(200, "PATCH", widgets+"/a?dryRun=All", "spec: {note: b}", mergePatch)).Unchanged, false)
	eventually(t, "a hot loop is pointed out", func() bool {
		return strings.Contains(traced(c.expect(200, "GET", widgets+"/a", "")).String(), "hot loop: ")
	})
	equal(t, "an escape in a name", strings.Contains(traced(c.do("GET", widgets+"/%1b[2J", "")).String(), "\x1b"), false)

	contains(t, string(c.expect(200, "GET", "/metrics", "").body),
		`apiserver_storage_objects{resource="widgets.`+c.group()+`"} 1`, "\ncoracle_history_bytes ", "\ncoracle_cache_bytes ",
		`coracle_webhook_calls_total{name="h0.example.com",outcome="denied",type="validating"} 1`,
		`workqueue_depth{name="free_the_idle_schemas"}`, "\ncoracle_trace_readers 1\n", "\ncoracle_store_up 1\n")
	eventually(t, "the server leads", func() bool {
		return strings.Contains(string(c.expect(200, "GET", "/metrics", "").body), "\ncoracle_leader 1\n")
	})
}

func TestTheTraceNeverShowsASecret(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	traced := openTrace(t, c.config, trace.Filter{})
	const secrets = defaultNamespace + "/secrets"
	c.expect(201, "POST", secrets, "{metadata: {name: s}, stringData: {k: hunter2}}")
	h := startHooks(t, map[string]hookFunc{"/quote": func(request gjson.Result, _ *http.Request) string {
		return fmt.Sprintf(`"allowed":false,"status":{"code":403,"message":%q}`, request.Get("object").Raw)
	}})
	c.register("validating", h.at("/quote")+
		`, rules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: [v1], resources: [secrets, tokenreviews]}]`)
	for _, got := range []answer{
		c.do("PATCH", secrets+"/s", "data: {k: hunter2!}", mergePatch),
		c.do("POST", secrets, "{metadata: {name: t, annotations: {copy: hunter2}}}"),
		c.do("GET", secrets+"?fieldSelector=hunter2%3Dx", ""),
		c.do("POST", "/apis/authentication.k8s.io/v1/tokenreviews", "spec: {token: hunter2}"),
	} {
		contains(t, got.String(), "hunter2")
		record := string(must(json.Marshal(traced(got)))(t))
		equal(t, "the value in "+record, strings.Contains(record, "hunter2"), false)
	}
	stranger := c.as(func(config *rest.Config) { config.BearerToken = "hunter2" })
	record := string(must(json.Marshal(traced(stranger.expect(401, "GET", secrets+"?labelSelector=hunter2", ""))))(t))
	equal(t, "the token in "+record, strings.Contains(record, "hunter2"), false)
}

func TestTheTraceNeedsItsOwnRightForAsLongAsItLasts(t *testing.T) {
	t.Parallel()
	running, c := ownServer(t, coracle.Config{})
	ann := must(running.RESTConfigFor("ann"))(t)
	c.allow("", "ann", `{apiGroups: [""], resources: ["*"], verbs: ["*"]}, {nonResourceURLs: ["*"], verbs: ["*"]}`)
	c.allow("default", "ann", `{apiGroups: [coracle.dev], resources: [traces], verbs: [watch]}`)
	_, err := trace.Follow(t.Context(), ann, trace.Filter{Namespace: "default"})
	equal(t, "refused", apierrors.IsForbidden(err), true)

	c.expect(201, "POST", rbacPath+"/clusterroles", "{metadata: {name: t}, rules: [{apiGroups: [coracle.dev], resources: [traces], verbs: [watch]}]}")
	c.expect(201, "POST", rbacPath+"/clusterrolebindings", "{metadata: {name: t}, roleRef: {kind: ClusterRole, name: t}, subjects: [{kind: User, name: ann}]}")
	stream := must(trace.Follow(t.Context(), ann, trace.Filter{User: "bob", Denied: true}))(t)
	defer func() { _ = stream.Close() }()
	c.expect(200, "GET", "/api", "", "Impersonate-User: bob")
	c.expect(403, "GET", "/metrics", "", "Impersonate-User: eve")
	c.expect(403, "GET", "/metrics", "", "Impersonate-User: bob")
	contains(t, must(stream.Next())(t).String(), "403 coracle-admin as bob", `{nonResourceURLs: ["/metrics"], verbs: ["get"]}`)
	c.expect(200, "DELETE", rbacPath+"/clusterrolebindings/t", "")
	eventually(t, "the trace ends", func() bool {
		c.expect(403, "GET", "/metrics", "", "Impersonate-User: bob")
		_, err = stream.Next()
		return err != nil
	})
	contains(t, err.Error(), `User "ann" cannot watch resource "traces"`)
}

func TestTheTraceSaysWhatItCannotShow(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		if c.name == "reference" {
			_, err := trace.Follow(t.Context(), c.config, trace.Filter{})
			contains(t, fmt.Sprint(err), "only Coracle")
			return
		}
		response := must(c.open(t.Context(), "GET", "/coracle/v1/trace?by="+c.id, ""))(t) //nolint:bodyclose // it is closed below
		check(t, response.Body.Close())
		equal(t, "a warning of other replicas", strings.Contains(response.Header.Get("Warning"), "replica"), c.name == "postgres")
	})
}

func TestTheTraceCommandFollowsAServerUntilItStops(t *testing.T) {
	t.Parallel()
	running, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, must(shared.binary())(t), "trace", "--denied", "--kubeconfig", c.kubeconfig)
	pipe := must(command.StdoutPipe())(t)
	command.Stderr = command.Stdout
	check(t, command.Start())
	lines := bufio.NewReader(pipe)
	contains(t, must(lines.ReadString('\n'))(t), "Tracing")
	c.expect(403, "GET", defaultNamespace+"/pods", "", "Impersonate-User: bob")
	contains(t, must(lines.ReadString('\n'))(t), "403 coracle-admin as bob (test) list pods in default")
	check(t, running.Close())
	contains(t, string(must(io.ReadAll(lines))(t)), "missing rule", "coracle: the trace")
	_, failed := errors.AsType[*exec.ExitError](command.Wait())
	equal(t, "a failure", failed, true)
}

func TestARoleFromATraceOfTheFeedHasNoWildcard(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "trace")
	output, status := coracleCommand(t, "", "run", "--trace", file, "--history", "1h", "--", must(shared.binary())(t), "history", "-A")
	equal(t, output, status, 0)
	roles, _ := coracleCommand(t, "", "trace", "rbac", file)
	contains(t, roles, "namespaces", "history")
	equal(t, "a wildcard in "+roles, strings.Contains(roles, "*"), false)
}

func TestRolesFromATraceAllowItsRunAndNoMore(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	// These need more than their URLs say: an apply that creates, and a role and a binding that grant.
	script := strings.ReplaceAll(`set -e
		echo '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}' | KUBECTL apply --server-side -f -
		KUBECTL create role reader --verb get --resource pods
		KUBECTL create rolebinding viewer --clusterrole view --user eve`,
		"KUBECTL", tool(t, "kubectl")+` --cache-dir `+path("cache")+` "$@"`)
	succeed := func(args ...string) string {
		t.Helper()
		output, status := coracleCommand(t, "", args...)
		equal(t, output, status, 0)
		return output
	}
	succeed("run", "--trace", path("first"), "--history", "1h", "--", "sh", "-c", script, "sh")
	roles := succeed("trace", "rbac", path("first"), "--bind", "system:serviceaccount:default:robot")
	check(t, os.WriteFile(path("roles.yaml"), []byte(roles), 0o600))
	succeed("run", "--trace", path("second"), "--apply", path("roles.yaml"), "--",
		"sh", "-c", script, "sh", "--as", "system:serviceaccount:default:robot")
	equal(t, "denials", succeed("trace", "-f", path("second"), "--denied"), "")
	equal(t, "the review", succeed("trace", "rbac", path("first"), "--role", path("roles.yaml")),
		"Role default/traced-robot: every rule was used\n")

	check(t, os.WriteFile(path("wide.yaml"), []byte(`apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: wide}
rules:
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [patch, delete]}
- {apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: [create, bind]}
`), 0o600))
	equal(t, "the review", succeed("trace", "rbac", path("first"), "--role", path("wide.yaml")), `ClusterRole wide, unused:
  - {apiGroups: [""], resources: ["configmaps"], verbs: ["delete"]}
  - {apiGroups: [""], resources: ["secrets"], verbs: ["patch", "delete"]}
ClusterRole wide, wildcards:
  - {apiGroups: ["rbac.authorization.k8s.io"], resources: ["*"], verbs: ["create", "bind"]}
Those were used only for:
  - {apiGroups: ["rbac.authorization.k8s.io"], resources: ["clusterroles"], resourceNames: ["view"], verbs: ["bind"]}
  - {apiGroups: ["rbac.authorization.k8s.io"], resources: ["rolebindings", "roles"], verbs: ["create"]}
Needed in the namespace default, and in none of these roles:
  - {apiGroups: [""], resources: ["configmaps"], verbs: ["create"]}
  - {apiGroups: [""], resources: ["pods"], verbs: ["get"]}
`)

	whole := string(must(os.ReadFile(path("first")))(t))
	for input, want := range map[string]string{
		whole + `{"missed":3}`: "lacks the rights of 3 requests", "": "no selected request",
		`{"kind":"Event"}`: "-:1 is no line of a trace", whole[:20]: "-:1 is no line of a trace",
	} {
		output, status := coracleCommand(t, input, "trace", "rbac", "-")
		equal(t, output, status, 1)
		contains(t, output, want)
	}
}

func TestRunLogsInJSONAndAuditsToStandardOutput(t *testing.T) {
	t.Parallel()
	output, status := coracleCommand(t, "", "run", "--log-format", "json", "--log-level", "debug", "--audit-log-path", "-",
		"--", tool(t, "kubectl"), "get", "--raw", "/readyz/ping")
	equal(t, output, status, 0)
	contains(t, output, `"level":"DEBUG","msg":"request","verb":"get","path":"/readyz/ping"`, `"requestURI":"/readyz/ping"`)
}
