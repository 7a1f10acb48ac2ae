package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/console"
)

// The console's page is tested in a browser, by the package in the folder console.

func startConsole(t *testing.T, config *rest.Config) string {
	t.Helper()
	page := must(console.Start(t.Context(), console.Options{Connect: func() (*rest.Config, error) { return config, nil }}))(t)
	t.Cleanup(func() { check(t, page.Close()) })
	return page.URL()
}

// askConsole returns an answer, with its first line. The headers come in pairs of a name and a value.
func askConsole(t *testing.T, address, body string, headers ...string) (code int, header http.Header, line string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, strings.NewReader(body)))(t)
	if body != "" {
		request.Method = http.MethodPost
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer func() { check(t, response.Body.Close()) }()
	if response.Header.Get("Content-Type") != "application/json" {
		return response.StatusCode, response.Header, string(must(io.ReadAll(response.Body))(t))
	}
	var first json.RawMessage
	check(t, json.NewDecoder(response.Body).Decode(&first))
	return response.StatusCode, response.Header, string(first)
}

func originOf(t *testing.T, address string) string {
	return "http://" + must(url.Parse(address))(t).Host
}

func TestTheConsoleAnswersOnlyItsOwnPage(t *testing.T) {
	t.Parallel()
	server, _ := ownServer(t, coracle.Config{})
	address := startConsole(t, server.RESTConfig())
	origin := originOf(t, address)
	for _, test := range []struct {
		address, body string
		headers       []string
		want          int
	}{
		{address, "", []string{"Sec-Fetch-Site", "cross-site"}, 200},
		{address + "main.js", "", nil, 200},
		{address + "api/server", "", []string{"Host", "localhost:1234", "Sec-Fetch-Site", "same-origin"}, 200},
		{address + "api/undo/plan", "{}", []string{"Origin", origin}, 200},
		{origin + "/", "", nil, 403},
		{origin + "/api/server", "", nil, 403},
		{strings.TrimSuffix(address, "/") + "x/api/server", "", nil, 403},
		{address + "api/server", "", []string{"Host", "rebound.example.com"}, 403},
		{address + "api/server", "", []string{"Host", "127.0.0.1.example.com"}, 403},
		{address + "api/server", "", []string{"Sec-Fetch-Site", "same-site"}, 403},
		{address + "api/server", "", []string{"Origin", "https://example.com"}, 403},
		{address + "api/undo", "{}", []string{"Origin", "null"}, 403},
		{address + "api/undo", "{}", []string{"Origin", origin + "0"}, 403},
		{address + "api/undo", "{}", nil, 403},
		{address + "api/undo", "", nil, 404},
		{address + "api/v1/secrets", "", nil, 404},
		{address + "..%2Fconsole.go", "", nil, 404},
	} {
		code, header, _ := askConsole(t, test.address, test.body, test.headers...)
		equal(t, fmt.Sprint("the code of ", test.address, test.headers), code, test.want)
		contains(t, header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
		equal(t, "the referrer policy", header.Get("Referrer-Policy"), "no-referrer")
	}
}

func TestEachRouteOfTheConsoleHasOnlyItsCallersRights(t *testing.T) {
	t.Parallel()
	server, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	c.kubectl("create", "configmap", "plans", "--from-literal=launch=tuesday")
	const (
		ref    = `{"resource":"configmaps","namespace":"default","name":"plans"}`
		object = "?resource=configmaps&namespace=default&name=plans"
		text   = `"{apiVersion: v1, kind: ConfigMap, metadata: {name: plans}}"`
	)
	uid := c.kubectl("get", "configmap", "plans", "-o", "jsonpath={.metadata.uid}")
	revision := c.kubectl("get", "configmap", "plans", "-o", "jsonpath={.metadata.resourceVersion}")
	admin, stranger := startConsole(t, server.RESTConfig()), startConsole(t, must(server.RESTConfigFor("stranger"))(t))
	for _, test := range [][2]string{
		{"namespaces"}, {"moment?at=" + revision}, {"counts"}, {"count" + object}, {"count" + object + "&where=true"},
		{"table" + object}, {"table" + object + "&where=true"}, {"object" + object}, {"events?uid=" + uid},
		{"revisions" + object}, {"changes"}, {"changes/follow"}, {"requests"}, {"graph" + object + "&within=default"},
		{"edit", `{"ref":` + ref + `,"uid":"` + uid + `","base":` + text + `,"typed":` + text + `}`},
		{"undo/plan", `{"object":` + ref + `}`},
		{"undo", `{"one":` + ref + `}`},
	} {
		route, body := test[0], test[1]
		_, _, refused := askConsole(t, stranger+"api/"+route, body, "Origin", originOf(t, stranger))
		if !strings.Contains(refused, `"denied"`) || strings.Contains(refused, "tuesday") || strings.Contains(refused, uid) {
			t.Errorf("%s gives a stranger %s", route, refused)
		}
		if _, _, answer := askConsole(t, admin+"api/"+route, body, "Origin", originOf(t, admin)); strings.Contains(answer, `"denied"`) {
			t.Errorf("%s gives the administrator %s", route, answer)
		}
	}
	_, _, answer := askConsole(t, admin+"api/undo/plan?at=1", `{"object":`+ref+`}`, "Origin", originOf(t, admin))
	contains(t, answer, "the past is read-only")
}

func TestTheConsoleCommandsPrintAURLAndOpenIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// This stands for the browser. It keeps its argument, and the file that this names.
	browser, opened := filepath.Join(dir, "browser"), filepath.Join(dir, "opened")
	script := fmt.Sprintf("#!/bin/sh\necho \"$1\" >%[1]s.argument; cp \"$1\" %[1]s.new; mv %[1]s.new %[1]s\n", opened)
	check(t, os.WriteFile(browser, []byte(script), 0o700))
	run := func(user string, args ...string) (stop func()) {
		output := must(os.CreateTemp(dir, "output"))(t)
		command := exec.CommandContext(t.Context(), must(shared.binary())(t), args...)
		command.Stdout, command.Env = output, append(os.Environ(), "BROWSER="+browser)
		check(t, command.Start())
		check(t, output.Close())
		eventually(t, "the browser is started", func() bool { return os.Rename(opened, opened+".seen") == nil })
		address := regexp.MustCompile(`http://127.0.0.1:\d+/\w{26}/`).FindString(string(must(os.ReadFile(output.Name()))(t)))
		contains(t, string(must(os.ReadFile(opened+".seen"))(t)), "url="+address+`"`)
		_, _, answer := askConsole(t, address+"api/server", "")
		contains(t, answer, `"isCoracle":true,"user":"`+user+`"`)
		file := strings.TrimSpace(string(must(os.ReadFile(opened + ".argument"))(t)))
		return func() {
			check(t, command.Process.Signal(syscall.SIGTERM))
			check(t, command.Wait())
			if _, err := os.Stat(file); err == nil {
				t.Errorf("%s is left behind", file)
			}
		}
	}
	stopServer := run("coracle-admin", "serve", "--console", "--listen", "127.0.0.1:0", "--data-dir", dir+"/data")
	stopConsole := run("ann", "console", "--kubeconfig", dir+"/data/kubeconfig", "--as", "ann")
	stopConsole()
	stopServer()

	output, status := coracleCommand(t, "", "console", "--kubeconfig", dir+"/absent")
	contains(t, output, "absent: no such file")
	equal(t, "the exit status without a kubeconfig", status, 1)
}
