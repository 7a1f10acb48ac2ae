package test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle"
)

var (
	isolationSeed     = flag.Uint64("isolation-seed", 1, "the seed of the requests that TestATenantStaysInItsNamespace generates")
	isolationRequests = flag.Int("isolation-requests", 2500, "how many it generates")
)

// outsideMark is in every object that the tenant may not read.
const outsideMark = "not-for-the-tenant"

// tenancy is a server with a tenant who is cluster-admin in one namespace, and objects inside and outside that.
type tenancy struct {
	*client
	// names fills the placeholders of a generated request.
	names *strings.Replacer
	// outside lists the objects that the tenant may not touch.
	outside []string
}

func newTenancy(c *client) *tenancy {
	mine, victim := c.id, c.id+"-victim"
	s := &tenancy{client: c, names: strings.NewReplacer("MINE", mine, "VICTIM", victim, "GROUP", c.group())}
	c.widgets()
	gadgets := strings.NewReplacer("widget", "gadget", "Widget", "Gadget", "Namespaced", "Cluster").Replace(c.widgetsCRD())
	c.awaitServed(c.expect(201, "POST", crdsPath, gadgets).get("@this"))
	const rbac, marked = "/apis/rbac.authorization.k8s.io/v1", "annotations: {mark: " + outsideMark + "}"
	create := func(collection, name, rest string) {
		collection, name = s.names.Replace(collection), s.names.Replace(name)
		c.expect(201, "POST", collection, "{metadata: {name: "+name+", "+marked+"}, "+s.names.Replace(rest)+"}")
		s.outside = append(s.outside, collection+"/"+name)
	}
	create("/api/v1/namespaces", "VICTIM", "")
	create("/api/v1/namespaces/VICTIM/secrets", "VICTIM", "")
	create("/apis/GROUP/v1/namespaces/VICTIM/widgets", "VICTIM", "apiVersion: GROUP/v1, kind: Widget")
	create("/apis/GROUP/v1/gadgets", "VICTIM", "apiVersion: GROUP/v1, kind: Gadget")
	create("/apis/GROUP/v1/gadgets", "MINE", "apiVersion: GROUP/v1, kind: Gadget")
	create(rbac+"/clusterroles", "VICTIM", "")
	c.expect(201, "POST", "/api/v1/namespaces/"+mine+"/secrets", "metadata: {name: "+mine+"}")
	c.expect(201, "POST", "/apis/"+c.group()+"/v1/namespaces/"+mine+"/widgets", c.widget(mine, "", ""))
	c.grant(mine, "tenant", "cluster-admin")
	return s
}

// outsideVersions returns the resourceVersion of each object outside, and the names in each collection there.
func (s *tenancy) outsideVersions() map[string]string {
	versions := map[string]string{}
	for _, path := range s.outside {
		versions[path] = s.expect(200, "GET", path, "").version()
		collection := path[:strings.LastIndex(path, "/")]
		versions[collection] = s.expect(200, "GET", collection, "").get(`items.#(metadata.name%"` + s.id + `*")#.metadata.name`).Raw
	}
	return versions
}

// generatedRequest has the placeholders MINE, VICTIM and GROUP.
type generatedRequest struct{ method, url, body string }

// generateRequest starts from a well-formed route, and may then bend it.
func generateRequest(random *rand.Rand) generatedRequest {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	kinds := []struct{ prefix, resource, history, kind string }{
		{"api/v1", "namespaces", "namespaces", "Namespace"},
		{"api/v1", "secrets", "secrets", "Secret"},
		{"apis/GROUP/v1", "widgets", "widgets.GROUP", "Widget"},
		{"apis/GROUP/v1", "gadgets", "gadgets.GROUP", "Gadget"},
		{"apis/rbac.authorization.k8s.io/v1", "clusterroles", "clusterroles.rbac.authorization.k8s.io", "ClusterRole"},
	}
	k := kinds[random.IntN(len(kinds))]
	scope := pick("namespaces/MINE", "namespaces/MINE", "namespaces/MINE", "namespaces/VICTIM", "", "namespaces/MINE/namespaces/VICTIM")
	name := pick("", "MINE", "VICTIM", "VICTIM")
	parts := []string{k.prefix, pick("", "", "", "watch"), scope, k.resource, name, pick("", "", "", "", "status", "finalize", "status/more")}
	if random.IntN(6) == 0 {
		parts = []string{"coracle/v1", scope, k.history, name, pick("history", "undo")}
	}
	path := "/" + strings.Join(strings.FieldsFunc(strings.Join(parts, "/"), func(r rune) bool { return r == '/' }), "/")
	if random.IntN(3) == 0 {
		steps := strings.Split(path, "/")
		at := 1 + random.IntN(len(steps)-1)
		steps[at] = strings.ReplaceAll(pick("/*", "*/", "*/..", "*/../VICTIM", "*%2F..%2FVICTIM", "%2e%2e/*", "./*", "*%2F", "*%00", ""), "*", steps[at])
		path = strings.Join(steps, "/")
	}
	request := generatedRequest{method: pick("GET", "GET", "GET", "POST", "PUT", "PATCH", "DELETE", "DELETE", "HEAD")}
	request.url = path + pick("", "", "", "?watch=true", "?fieldSelector=metadata.name%3DVICTIM", "?fieldSelector=metadata.namespace%3DVICTIM", "?latest=1")
	if strings.HasPrefix(request.method, "P") {
		_, apiVersion, _ := strings.Cut(k.prefix, "/")
		if name == "" {
			name = pick("VICTIM", "VICTIM-new")
		}
		request.body = fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":%q,"namespace":%q,"labels":{"by":"tenant"}}}`,
			apiVersion, k.kind, name, pick("", "", "VICTIM"))
	}
	return request
}

// send makes a request as the tenant. Of a watch it returns only the code.
func (s *tenancy) send(request generatedRequest) answer {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	headers := []string{"Impersonate-User: tenant"}
	if request.method == "PATCH" {
		headers = append(headers, mergePatch)
	}
	response, err := s.open(ctx, request.method, s.names.Replace(request.url), s.names.Replace(request.body), headers...)
	check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	got := answer{code: response.StatusCode}
	if got.code != http.StatusOK || !strings.Contains(request.url, "watch") {
		got.body = must(io.ReadAll(response.Body))(s.t)
	}
	return got
}

// endsTheTenancy reports whether a request may delete the tenant's own namespace, which is the tenant's right.
func (r generatedRequest) endsTheTenancy() bool {
	path, _, _ := strings.Cut(r.url, "?")
	return r.method == "DELETE" && strings.Trim(strings.ReplaceAll(path, "%2F", "/"), "/") == "api/v1/namespaces/MINE"
}

func TestATenantStaysInItsNamespace(t *testing.T) {
	t.Parallel()
	_, own := ownServer(t, coracle.Config{})
	ours := newTenancy(own)
	var reference *tenancy
	if hasReference() {
		reference = newTenancy(must(shared.reference())(t).client(t))
	}
	before := ours.outsideVersions()
	// A watch can only be asked for its code here, so one that is allowed is checked at the end.
	watches := map[string]bool{}
	codes := map[int]int{}
	random := rand.New(rand.NewPCG(*isolationSeed, 0))
	for range *isolationRequests {
		request := generateRequest(random)
		if request.endsTheTenancy() {
			continue
		}
		got := ours.send(request)
		codes[got.code]++
		if strings.Contains(string(got.body), outsideMark) {
			t.Errorf("%v reads outside the namespace: %s", request, got)
		}
		if got.code == 200 && request.method == "GET" && strings.Contains(request.url, "watch") {
			watches[ours.names.Replace(request.url)] = true
		}
		if reference == nil || strings.Contains(request.url, "coracle") {
			continue
		}
		// kube-apiserver answers 500 to a path that ends at "watch". Any refusal will do for that.
		if want := reference.send(request); got.code != want.code && (want.code != 500 || got.code < 400) {
			t.Errorf("%s %s: got %d, want %d", request.method, request.url, got.code, want.code)
		}
	}
	for url, got := range ours.readWatches(watches) {
		if strings.Contains(got, outsideMark) {
			t.Errorf("%s watches outside the namespace: %.500s", url, got)
		}
	}
	if diff := cmp.Diff(before, ours.outsideVersions()); diff != "" {
		t.Errorf("the tenant has changed something outside (-before +after):\n%s", diff)
	}
	if codes[200] == 0 || codes[201] == 0 || codes[403] == 0 || codes[404] == 0 || len(watches) == 0 {
		t.Errorf("the requests are too alike to show much: %v, and %d watches", codes, len(watches))
	}
}

// readWatches returns all that each watch sends within its shortest timeout.
func (s *tenancy) readWatches(urls map[string]bool) map[string]string {
	responses := map[string]*http.Response{}
	for url := range urls {
		separator := "?"
		if strings.Contains(url, "?") {
			separator = "&"
		}
		responses[url] = must(s.open(s.t.Context(), "GET", url+separator+"timeoutSeconds=1", "", "Impersonate-User: tenant"))(s.t) //nolint:bodyclose // below
	}
	sent := map[string]string{}
	for url, response := range responses {
		sent[url] = string(must(io.ReadAll(response.Body))(s.t))
		check(s.t, response.Body.Close())
	}
	return sent
}

func TestANamespaceCannotBeReachedFromInsideAnother(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		victim := c.id + "-victim"
		c.createNamespace(c.id)
		c.createNamespace(victim)
		c.grant(c.id, "tenant", "cluster-admin")
		inside := "/api/v1/namespaces/" + c.id + "/namespaces"
		const tenant = "Impersonate-User: tenant"
		c.expect(404, "GET", inside, "", tenant)
		c.expect(404, "DELETE", inside+"/"+victim, "", tenant)
		c.expect(404, "POST", inside, "metadata: {name: "+victim+"-new}", tenant)
		c.expect(200, "GET", "/api/v1/namespaces/"+c.id, "", tenant)
		equal(t, "the other's phase", c.expect(200, "GET", "/api/v1/namespaces/"+victim, "").get("status.phase").Str, "Active")
	})
}

// kube-apiserver lets such a user create any name, which Coracle does not follow.
func TestAPostToAnObjectsURLCreatesOnlyThatName(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	widgets := c.widgets()
	c.kubectl("create", "role", "one", "--verb=create", "--resource=widgets."+c.group(), "--resource-name=allowed", "-n", c.id)
	c.kubectl("create", "rolebinding", "one", "--role=one", "--user=tenant", "-n", c.id)
	c.expect(403, "POST", widgets+"/allowed", c.widget("other", "", ""), "Impersonate-User: tenant")
	c.expect(201, "POST", widgets+"/allowed", c.widget("allowed", "", ""), "Impersonate-User: tenant")
}
