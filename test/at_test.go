package test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

func pastAt(moment string) string { return "/coracle/v1/at/" + moment }

func (c *client) presentRevision() string {
	c.t.Helper()
	return c.expect(200, "GET", "/api/v1/namespaces?limit=1", "").version()
}

// awaitLeftWatchWindow waits until a revision can no longer be listed in the present.
func (c *client) awaitLeftWatchWindow(revision string) {
	c.t.Helper()
	eventually(c.t, "the watch window has passed", func() bool {
		return c.do("GET", "/api/v1/namespaces?resourceVersionMatch=Exact&resourceVersion="+revision, "").code == 410
	})
}

// photograph is the answers to some requests, at a time when nothing was changing.
type photograph struct {
	revision string
	taken    time.Time
	answers  map[string]answer
}

func TestThePastEqualsTheListsTakenThen(t *testing.T) {
	t.Parallel()
	for seed, name := range []string{"memory", "sqlite", "uncached", "postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := configOfStore(t, name)
			config.WatchWindow = 100 * time.Millisecond
			_, writer := ownServer(t, config)
			reader := writer
			if name == "postgres" {
				_, reader = ownServer(t, config)
			}
			album := photographRandomWrites(writer, rand.New(rand.NewPCG(uint64(seed), 17)))
			reader.awaitLeftWatchWindow(album[len(album)-1].revision)
			for _, then := range album {
				reader.wantPast(then)
			}
		})
	}
}

func photographRandomWrites(c *client, random *rand.Rand) (album []photograph) {
	widgets, maps, crd := c.widgets(), c.transactedMaps(), crdsPath+"/widgets."+c.group()
	paths := []string{widgets, maps, widgets + "?labelSelector=tier%3D1", maps + "/o1", "/apis/" + c.group() + "/v1", "/openapi/v3"}
	for i := range 60 {
		name, tier := fmt.Sprint("o", random.IntN(4)), fmt.Sprintf(`"labels":{"tier":"%d"}`, random.IntN(2))
		configMap := fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q,%s},"data":{"i":"%d"}}`, name, tier, i)
		widget := c.widget(name, tier, fmt.Sprint(`"size":`, i))
		// A write to what does not exist is refused, which is part of the mix.
		switch choice := random.IntN(12); {
		case choice < 3:
			c.do("PATCH", widgets+"/"+name+"?fieldManager=test", widget, applyPatch)
		case choice < 5:
			c.do("PATCH", maps+"/"+name+"?fieldManager=test", configMap, applyPatch)
		case choice < 7:
			c.do("POST", transactionsPath, c.transactionBody("{verb: apply, object: "+configMap+"}", "{verb: apply, object: "+widget+"}"))
		case choice < 9:
			c.do("DELETE", []string{widgets, maps}[choice%2]+"/"+name, "")
		case choice < 11:
			// A new default changes how the stored widgets are shown.
			const colour = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/colour/default"
			c.do("PATCH", crd, fmt.Sprintf(`[{"op":"add","path":%q,"value":"c%d"}]`, colour, i), jsonPatch)
		case c.do("DELETE", crd, "").code == 200:
			c.awaitGone(crd)
		}
		then := photograph{revision: c.presentRevision(), taken: time.Now(), answers: map[string]answer{}}
		for _, path := range paths {
			then.answers[path] = c.do("GET", path, "")
		}
		album = append(album, then)
		if then.answers[widgets].code == 404 {
			c.expect(201, "POST", crdsPath, c.widgetsCRD())
		}
	}
	c.expect(200, "DELETE", crd, "")
	c.awaitGone(crd)
	return album
}

func (c *client) wantPast(then photograph) {
	c.t.Helper()
	for path, want := range then.answers {
		for _, moment := range []string{then.revision, string(history.AtTime(then.taken))} {
			got := c.do("GET", pastAt(moment)+path, "")
			// The server's own writes may have moved the revision of a list on.
			if got.code != want.code || (string(got.body) != string(want.body) && !sameItems(got, want)) {
				c.t.Fatalf("%s at %s: got %s, want %s", path, moment, got, want)
			}
		}
		if !want.get("items").Exists() || strings.Contains(path, "?") {
			continue
		}
		var paged []string
		for token, more := "", true; more; more = token != "" {
			page := c.expect(200, "GET", pastAt(then.revision)+path+"?limit=2&continue="+token, "")
			for _, item := range page.get("items").Array() {
				paged = append(paged, item.Raw)
			}
			token = page.get("metadata.continue").Str
		}
		equal(c.t, "the pages of "+path, "["+strings.Join(paged, ",")+"]", want.get("items").Raw)
	}
}

func sameItems(a, b answer) bool {
	return a.get("items").Exists() && a.get("items").Raw == b.get("items").Raw
}

func TestThePastIsReadOnlyAndQuiet(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.createNamespace(c.id)
	maps := c.transactedMaps()
	then := c.expect(201, "POST", maps, "metadata: {name: a}").version()
	later := c.expect(201, "POST", maps, "metadata: {name: b}").version()
	past := pastAt(then) + maps
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		contains(t, c.expect(405, method, past+"/a", "{}").String(), "read-only")
	}
	c.expect(405, "POST", pastAt(then)+transactionsPath, c.transactionBody(createMapStep("c")))
	c.expect(405, "GET", pastAt(then)+"/metrics", "")
	c.expect(410, "GET", past+"?resourceVersion="+later, "")
	c.expect(410, "GET", past+"?resourceVersionMatch=Exact&resourceVersion=5", "")
	table := c.expect(200, "GET", past, "", acceptTable)
	equal(t, "the rows", table.get("rows.#.cells.0").Raw, `["a"]`)

	initial := c.watch(past + "?watch=1&timeoutSeconds=1&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan")
	resumed := c.watch(past + "?watch=1&timeoutSeconds=1&resourceVersion=" + then)
	c.expect(200, "DELETE", maps+"/a", "")
	equal(t, "the bookmark", initial.expect("ADDED a", "BOOKMARK").Get("object.metadata.resourceVersion").Str, then)
	equal(t, "an event after the initial ones", initial.next().Raw, "")
	equal(t, "an event of a resumed watch", resumed.next().Raw, "")
	equal(t, "a watch from earlier", c.watch(past+"?watch=1&resourceVersion=5").next().Get("object.code").Int(), 410)

	for moment, want := range map[string]string{"yesterday": "is not a revision", "999999": "no revision", "2199-01-01": "future"} {
		contains(t, c.expect(400, "GET", pastAt(moment), "").String(), want)
	}
	contains(t, c.expect(410, "GET", pastAt("2h"), "").String(), "first write", "history reaches back to 20")
}

func TestThePastNeedsTodaysRights(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const ann = "Impersonate-User: ann"
	maps, namespace := c.transactedMaps(), "/api/v1/namespaces/"+c.id
	grant := func(verbs string) {
		c.allow(c.id, "ann", `{apiGroups: [""], resources: [configmaps], verbs: [`+verbs+`]}`)
	}
	c.createNamespace(c.id)
	grant("list, history")
	earlier := pastAt(c.expect(201, "POST", maps, "metadata: {name: earlier}").version())
	c.expect(200, "GET", earlier+maps, "", ann)
	c.expect(200, "DELETE", namespace, "")
	c.awaitGone(namespace)
	c.expect(403, "GET", earlier+maps, "", ann)

	c.createNamespace(c.id)
	past := pastAt(c.expect(201, "POST", maps, "metadata: {name: a}").version())
	grant("list, watch")
	for _, path := range []string{"", maps, maps + "?watch=1", "/apis", "/openapi/v3"} {
		contains(t, c.expect(403, "GET", past+path, "", ann).String(), "history")
	}
	grant("history")
	for _, path := range []string{"", maps, "/apis"} {
		c.expect(200, "GET", past+path, "", ann)
	}
	c.expect(403, "GET", past+maps+"/a", "", ann)
	c.expect(403, "GET", past+"/api/v1/configmaps", "", ann)
	contains(t, c.expect(403, "GET", earlier+maps, "", ann).String(), "before today's namespace")
	c.expect(403, "GET", earlier+maps+"?watch=1", "", ann)
	review := c.expect(201, "POST", past+"/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
		"spec: {resourceAttributes: {verb: list, resource: configmaps, namespace: "+c.id+"}}", ann)
	equal(t, "today's right, asked for in the past", review.get("status.allowed").Bool(), true)
	c.allow("", "ann", `{apiGroups: [""], resources: [configmaps], verbs: [list, history]}`)
	equal(t, "the earlier tenant's", c.expect(200, "GET", earlier+maps, "", ann).get("items.#.metadata.name").Raw, `["earlier"]`)
}

func TestThePastEndsAtTheFloorOfHistory(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{History: coracle.NoHistory, WatchWindow: 100 * time.Millisecond, CacheBytes: noCache})
	const maps = defaultNamespace + "/configmaps"
	c.expect(201, "POST", maps, "metadata: {name: kept}")
	then := c.expect(201, "POST", maps, "metadata: {name: a}").version()
	taken := time.Now()
	c.expect(200, "DELETE", maps+"/a", "")
	eventually(t, "history has forgotten the delete", func() bool { return c.do("GET", pastAt(then)+maps, "").code == 410 })
	contains(t, c.expect(410, "GET", pastAt(then)+maps+"/kept", "").String(), "history reaches back to 20")
	_, _, err := history.ConfigAt(t.Context(), c.config, history.AtTime(taken))
	equal(t, fmt.Sprint(err, " has expired"), apierrors.IsResourceExpired(err), true)
	_, _, err = history.ConfigAt(t.Context(), c.config, history.Moment(then))
	equal(t, fmt.Sprint(err, " has expired"), apierrors.IsResourceExpired(err), true)
	// The last change has left no record, and still belongs to the time since.
	since := pastAt(url.PathEscape(string(history.AtTime(time.Now()))))
	equal(t, "the objects since", c.expect(200, "GET", since+maps, "").get("items.#.metadata.name").Raw, `["kept"]`)
}

func TestWhatKeepsNoHistoryEndsOnlyItsOwnPast(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{WatchWindow: 100 * time.Millisecond, CacheBytes: noCache})
	past := pastAt(c.expect(201, "POST", defaultLeases, "metadata: {name: a}").version())
	c.expect(200, "DELETE", defaultLeases+"/a", "")
	eventually(t, "the lease is forgotten", func() bool { return c.do("GET", past+defaultLeases, "").code == 410 })
	contains(t, c.expect(410, "GET", past+defaultLeases+"/a", "").String(), "keep no history")
	contains(t, c.expect(410, "GET", past+defaultLeases, "").header.Get("Warning"), "keep no history")
	c.expect(201, "POST", defaultNamespace+"/secrets", "metadata: {name: later}")
	for _, resource := range []string{"/secrets", "/pods"} {
		equal(t, resource, c.expect(200, "GET", past+defaultNamespace+resource, "").get("items").Raw, "[]")
	}
}

// inPast returns coracle at, for a client program. Its temporary files go into the given folder.
func (c *client) inPast(moment, temporary, program string, args ...string) *exec.Cmd {
	c.t.Helper()
	command := c.command(program, args...)
	command.Args = append([]string{"coracle", "at", moment, "--", command.Path}, args...)
	command.Path = must(shared.binary())(c.t)
	command.Env = append(command.Env, "TMPDIR="+temporary)
	return command
}

func TestClientsReadThePast(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir(), Apply: []string{quickstart(t)}})
	chart, temporary := t.TempDir(), t.TempDir()
	check(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	check(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	check(t, os.WriteFile(filepath.Join(chart, "templates", "map.yaml"), []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: till}\n"), 0o600))
	must(c.run("", "helm", "install", "shop", chart))(t)
	then := c.presentRevision()
	must(c.run("", "helm", "uninstall", "shop"))(t)
	c.expect(200, "DELETE", crdsPath+"/boats.example.coracle.dev", "")
	c.awaitGone(crdsPath + "/boats.example.coracle.dev")
	home := filepath.Join(shared.dir, "home", c.id)
	check(t, os.RemoveAll(filepath.Join(home, ".kube")))
	run := func(status int, program string, args ...string) string {
		t.Helper()
		command := c.inPast(then, temporary, program, args...)
		output, _ := command.CombinedOutput()
		equal(t, fmt.Sprintf("the status of %s %v, after %s", program, args, output), command.ProcessState.ExitCode(), status)
		return string(output)
	}
	contains(t, run(0, "kubectl", "get", "all,boats", "-A", "--chunk-size", "1"), "service/kubernetes", "teifi", "willow")
	contains(t, run(0, "kubectl", "explain", "boat.spec"), "seats")
	contains(t, run(0, "kubectl", "get", "--raw", defaultNamespace+"/configmaps/till"), `"till"`)
	contains(t, run(1, "kubectl", "delete", "--raw", defaultNamespace+"/services/kubernetes"), "read-only")
	contains(t, run(0, "helm", "list"), "shop", "deployed")
	contains(t, run(0, "helm", "get", "manifest", "shop"), "till")
	run(7, "sh", "-c", "exit 7")
	equal(t, "the files that are left", fmt.Sprint(must(os.ReadDir(temporary))(t)), "[]")
	if _, err := os.Stat(filepath.Join(home, ".kube")); err == nil {
		t.Error("a client has cached the past in the user's home")
	}
	contains(t, c.mustCoracle("at", then, "-o", "json"), `"revision": `+then)

	command := c.inPast(then, temporary, "k9s", "--splashless", "-n", "default", "-c", "boats")
	// coracle at passes SIGTERM on. The default, SIGKILL, would leave k9s running.
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	showBoatsInK9s(t, command)
}

func TestOnlyItsCommandCanUseTheRelay(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	command := c.inPast(c.presentRevision(), t.TempDir(), "sh", "-c", `echo "$KUBECONFIG"; read -r line; true`)
	release, printed := must(command.StdinPipe())(t), must(command.StdoutPipe())(t)
	check(t, command.Start())
	defer func() { check(t, errors.Join(release.Close(), command.Wait())) }()
	path := strings.TrimSpace(must(bufio.NewReader(printed).ReadString('\n'))(t))
	for _, each := range []string{path, filepath.Dir(path)} {
		equal(t, "what others may do with "+each, must(os.Stat(each))(t).Mode().Perm()&0o077, 0)
	}
	config := must(clientcmd.BuildConfigFromFlags("", path))(t)
	contains(t, config.Host, "https://127.0.0.1:")
	issued := config.BearerToken
	for token, code := range map[string]int{issued: 200, "": 401, issued[1:]: 401} {
		config.BearerToken = token
		must(newServer("coracle", config, ""))(t).client(t).expect(code, "GET", defaultNamespace, "")
	}
	// The relay's token is no credential of the server's.
	c.as(func(config *rest.Config) { config.BearerToken = issued }).expect(401, "GET", defaultNamespace, "")
}

func TestNoRouteOfThePastWrites(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.widgets()
	past := pastAt(c.presentRevision())
	paths := []string{transactionsPath, "/coracle/v1/users", "/coracle/v1/namespaces/default/services/kubernetes/undo"}
	versions := []string{"/api/v1"}
	for _, version := range c.expect(200, "GET", past+"/apis", "").get("groups.#.versions.#.groupVersion|@flatten").Array() {
		versions = append(versions, "/apis/"+version.Str)
	}
	for _, version := range versions {
		for _, resource := range c.expect(200, "GET", past+version, "").get("resources").Array() {
			name, subresource, _ := strings.Cut(resource.Get("name").Str, "/")
			if strings.HasPrefix(name, "selfsubject") {
				continue // these tell of today's rights, and store nothing
			}
			collection := version + "/" + name
			if resource.Get("namespaced").Bool() {
				collection = version + "/namespaces/default/" + name
			}
			paths = append(paths, collection, collection+"/default/"+subresource)
		}
	}
	contains(t, strings.Join(paths, " "), "/default/token", "/default/eviction", "/default/finalize", "/widgets/default/status")
	for _, path := range paths {
		for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
			contains(t, c.expect(405, method, past+path, "{}").String(), "read-only")
		}
	}
}

func TestOnlyCoracleHasAPast(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		output, status := c.coracle("", "at", c.presentRevision())
		if c.name == "reference" {
			contains(t, output, "only Coracle")
		}
		equal(t, "the failure of "+output, status != 0, c.name == "reference")
	})
}
