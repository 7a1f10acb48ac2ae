package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
)

func TestKubectlWorksWithBuiltinKinds(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		in := func(args ...string) string { return c.kubectl(append(args, "-n", c.id)...) }
		pipe := func(stdin string, args ...string) string {
			output, _ := c.run(stdin, "kubectl", append(args, "-n", c.id, "-f", "-")...)
			return output
		}
		const web = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": {"set": "SET"}}, "spec": {"selector": {"matchLabels": {"a": "b"}},
			"template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "web:1", "ports": [{"containerPort": 80}]}]}}}}`
		const settings = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "labels": {"set": "SET"}}}`
		own := strings.NewReplacer("SET", c.id).Replace
		contains(t, pipe(own(web+settings), "apply"), "deployment.apps/web created", "configmap/settings created")
		newer := strings.Replace(own(web), "web:1", "web:2", 1)
		contains(t, pipe(newer, "diff"), "-      - image: web:1", "+      - image: web:2")
		contains(t, pipe(newer, "apply", "--prune", "-l", "set="+c.id), "deployment.apps/web configured", "configmap/settings pruned")
		contains(t, pipe(newer, "apply", "--server-side"), "serverside-applied")
		contains(t, in("scale", "deploy/web", "--replicas=3"), "scaled")
		in("wait", "deploy/web", "--for=jsonpath={.spec.replicas}=3")
		contains(t, in("expose", "deploy/web"), "service/web exposed")
		contains(t, in("get", "all"), "service/web", "deployment.apps/web", "0/3")
		uid := in("get", "deploy/web", "-o", "jsonpath={.metadata.uid}")
		c.expect(201, "POST", "/api/v1/namespaces/"+c.id+"/events",
			"{metadata: {name: e}, message: it has scaled, involvedObject: {apiVersion: apps/v1, kind: Deployment, name: web, namespace: "+c.id+", uid: "+uid+"}}")
		// A newer kubectl shows events only when it describes a single object.
		contains(t, in("describe", "deploy/web"), "3 desired", "it has scaled")
		contains(t, in("describe", "svc/web"), "ClusterIP")
		contains(t, c.kubectl("describe", "namespace", c.id), "No resource quota")
		contains(t, c.kubectl("explain", "job.spec.template.spec.containers.image"), "Container image name")

		in("create", "role", "reader", "--verb=get", "--resource=deployments.apps")
		in("create", "rolebinding", "reader", "--role=reader", "--user=ann")
		canI := func(verb string) string {
			output, _ := c.run("", "kubectl", "auth", "can-i", verb, "deploy", "--as=ann", "-n", c.id)
			return strings.TrimSpace(output)
		}
		eventually(t, "the role holds", func() bool { return canI("get") == "yes" })
		equal(t, "can delete", canI("delete"), "no")
		contains(t, in("auth", "can-i", "--list", "--as=ann"), "deployments.apps")
		contains(t, c.kubectl("auth", "whoami"), "coracle-admin")
		contains(t, c.kubectl("delete", "namespace", c.id), "deleted")
	})
}

func TestHelmRunsAChartsWholeLife(t *testing.T) {
	t.Parallel()
	chart := filepath.Join(corpus(t), "charts", "cloudnative-pg")
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	helm := func(args ...string) string {
		output, err := c.run("", "helm", append(args, "-n", "pg")...)
		if err != nil {
			t.Fatalf("helm %s: %v\n%s", args[0], err, output)
		}
		return output
	}
	replicas := func() string {
		return c.expect(200, "GET", "/apis/apps/v1/namespaces/pg/deployments", "").get("items.#.spec.replicas").Raw
	}
	helm("install", "db", chart, "--create-namespace")
	equal(t, "installed", replicas(), "[1]")
	helm("upgrade", "db", chart, "--set", "replicaCount=3")
	equal(t, "upgraded", replicas(), "[3]")
	helm("rollback", "db", "1")
	equal(t, "rolled back", replicas(), "[1]")
	equal(t, "history", gjson.Get(helm("history", "db", "-o", "json"), "#.status").Raw, `["superseded","superseded","deployed"]`)
	helm("uninstall", "db", "--wait")
	equal(t, "uninstalled", replicas(), "[]")
}

func TestK9sListsAndEditsACustomResource(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir(), Apply: []string{quickstart(t)}})
	command := c.command("k9s", "--splashless", "-n", "default", "-c", "boats")
	editor := filepath.Join(t.TempDir(), "editor")
	check(t, os.WriteFile(editor, []byte("#!/bin/sh\nsed -i.bak 's/^  seats: 2/  seats: 4/' \"$1\"\n"), 0o700))
	command.Env = append(command.Env, "EDITOR="+editor, "KUBE_EDITOR="+editor, "PATH="+pathWithKubectl(t))
	terminal := showBoatsInK9s(t, command)
	must(terminal.WriteString("e"))(t)
	eventually(t, "the edit is stored", func() bool {
		return c.do("GET", "/apis/example.coracle.dev/v1/namespaces/default/boats/severn", "").get("spec.seats").Int() == 4
	})
}
