package test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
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

// screen is all that a program has written to its terminal.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *screen) shows(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Contains(s.text.Bytes(), []byte(text))
}

func TestK9sListsAndEditsACustomResource(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir(), Apply: []string{quickstart(t)}})
	command, dir := c.command("k9s", "--splashless", "-n", "default", "-c", "boats"), t.TempDir()
	editor := filepath.Join(dir, "editor")
	check(t, os.WriteFile(editor, []byte("#!/bin/sh\nsed -i.bak 's/^  seats: 2/  seats: 4/' \"$1\"\n"), 0o700))
	// Without this setting, k9s asks the internet for its latest release.
	check(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("k9s: {skipLatestRevCheck: true}\n"), 0o600))
	command.Env = append(command.Env, "TERM=xterm", "USER=test", "K9S_CONFIG_DIR="+dir, "K9S_LOGS_DIR="+dir, "EDITOR="+editor, "KUBE_EDITOR="+editor,
		"PATH="+filepath.Dir(tool(t, "kubectl"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	terminal := must(pty.StartWithSize(command, &pty.Winsize{Rows: 40, Cols: 160}))(t)
	var shown screen
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(&shown, terminal) })
	defer func() {
		_ = command.Process.Kill()
		_, _ = command.Wait(), terminal.Close()
		reading.Wait()
	}()
	eventually(t, "k9s lists the boats", func() bool { return shown.shows("severn") && shown.shows("willow") })
	must(terminal.WriteString("e"))(t)
	eventually(t, "the edit is stored", func() bool {
		return c.do("GET", "/apis/example.coracle.dev/v1/namespaces/default/boats/severn", "").get("spec.seats").Int() == 4
	})
}
