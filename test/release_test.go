package test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/release"
)

func TestEachVersionHasItsKindsAndFields(t *testing.T) {
	t.Parallel()
	const drivers = "/apis/storage.k8s.io/v1/csidrivers"
	const driver = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: d}, spec: {tokenRequests: [{audience: a}], serviceAccountTokenInSecrets: true}}"
	for _, minor := range []int{34, 35, 36, 37} {
		_, c := ownServer(t, coracle.Config{KubernetesVersion: fmt.Sprint("1.", minor)})
		in := func(what string) string { return fmt.Sprint(what, " in 1.", minor) }
		equal(t, in("the version"), c.expect(200, "GET", "/version", "").get("minor").Str, fmt.Sprint(minor))
		for path, since := range map[string]int{
			"/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies": 36,
			"/apis/certificates.k8s.io/v1/clustertrustbundles":                37,
			"/apis/storagemigration.k8s.io/v1/storageversionmigrations":       37,
		} {
			equal(t, in(path), c.do("GET", path, "").code == 200, minor >= since)
		}

		// A field of a later release is unknown.
		known := minor >= 35
		created := c.expect(201, "POST", drivers+"?dryRun=All", driver)
		equal(t, in("the field is kept"), created.get("spec.serviceAccountTokenInSecrets").Exists(), known)
		equal(t, in("it is warned of"), strings.Contains(created.header.Get("Warning"), `unknown field \"spec.serviceAccountTokenInSecrets\"`), !known)
		equal(t, in("a strict create"), c.do("POST", drivers+"?dryRun=All&fieldValidation=Strict", driver).code == 201, known)
		equal(t, in("an apply"), c.do("PATCH", drivers+"/d?fieldManager=m", driver, applyPatch).code == 201, known)
		for _, document := range []string{"/openapi/v2", "/openapi/v3/apis/storage.k8s.io/v1"} {
			equal(t, in(document), strings.Contains(string(c.expect(200, "GET", document, "").body), `"serviceAccountTokenInSecrets":`), known)
		}

		// One that is there, but behind a gate, is dropped in silence.
		pod := c.expect(201, "POST", defaultNamespace+"/pods", "{metadata: {name: p}, spec: {hostnameOverride: h, containers: [{name: c, image: i}]}}")
		equal(t, in("the gated field"), fmt.Sprint(pod.get("spec.hostnameOverride").Exists(), pod.header["Warning"]), fmt.Sprint(minor >= 35, []string{}))
	}
}

func TestAGateThatIsTurnedOffCostsNoObjectItsField(t *testing.T) {
	t.Parallel()
	config := coracle.Config{DataDir: t.TempDir(), FeatureGates: map[string]bool{"CoordinatedLeaderElection": true}}
	first, c := ownServer(t, config)
	c.expect(201, "POST", defaultLeases, "{metadata: {name: earlier}, spec: {strategy: OldestEmulationVersion}}")
	check(t, first.Close())

	config.FeatureGates = nil
	_, c = ownServer(t, config)
	equal(t, "in a new object", c.expect(201, "POST", defaultLeases, "{metadata: {name: later}, spec: {strategy: OldestEmulationVersion}}").get("spec.strategy").Str, "")
	equal(t, "in the stored one", c.expect(200, "PATCH", defaultLeases+"/earlier", "spec: {holderIdentity: h}", mergePatch).get("spec.strategy").Str, "OldestEmulationVersion")
}

func TestWhatCannotBeServedStopsTheStart(t *testing.T) {
	t.Parallel()
	for cause, config := range map[string]coracle.Config{
		"from 1.34 to 1.37":    {KubernetesVersion: "1.33"},
		`"latest"`:             {KubernetesVersion: "latest"},
		`"MadeUp"`:             {FeatureGates: map[string]bool{"MadeUp": true}},
		`"bacth/v1" cannot`:    {RuntimeConfig: map[string]bool{"bacth/v1": false}},
		`"batch/v1beta1" cann`: {RuntimeConfig: map[string]bool{"batch/v1beta1": true}},
	} {
		contains(t, refusedStart(t, config), cause)
	}
}

func TestAnAPIThatIsTurnedOffIsNotServed(t *testing.T) {
	t.Parallel()
	config := coracle.Config{DataDir: t.TempDir()}
	first, c := ownServer(t, config)
	const budgets = "/apis/policy/v1/namespaces/doomed/poddisruptionbudgets"
	c.createNamespace("doomed")
	c.expect(201, "POST", budgets, "metadata: {name: b}")
	check(t, first.Close())

	config.RuntimeConfig = map[string]bool{"policy/v1": false, "batch/v1": false, "batch/v1/jobs": true}
	_, c = ownServer(t, config)
	c.expect(404, "GET", budgets, "")
	equal(t, "its group in discovery", c.expect(200, "GET", "/apis", "").get(`groups.#(name=="policy")`).Exists(), false)
	equal(t, "what is left of batch", c.expect(200, "GET", "/apis/batch/v1", "").get("resources.#.name").Raw, `["jobs","jobs/status"]`)
	c.expect(200, "DELETE", "/api/v1/namespaces/doomed", "")
	c.awaitGone("/api/v1/namespaces/doomed")
}

func TestDiscoveryWorksWithoutTheCoreGroup(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{RuntimeConfig: map[string]bool{"api/all": false, "api/beta": false, "batch/v1": true}})
	equal(t, "the groups", c.expect(200, "GET", "/apis", "").get("groups.#.name").Raw, `["batch"]`)
	equal(t, "the core versions", c.expect(200, "GET", "/api", "").get("versions").Raw, "[]")
	_, c = ownServer(t, coracle.Config{RuntimeConfig: map[string]bool{"api/all": false}})
	equal(t, "the groups with all off", c.expect(200, "GET", "/apis", "").get("groups.#").Int(), 0)
}

func TestAs134TheAPIIsTheReferences(t *testing.T) {
	if !hasReference() {
		t.Skip("CORACLE_REFERENCE is not set")
	}
	t.Parallel()
	theirs := must(shared.reference())(t).client(t)
	_, ours := ownServer(t, coracle.Config{KubernetesVersion: "1.34"})

	api := must(release.NewAPI("1.34", nil))(t)
	compared := 0
	gates := regexp.MustCompile(`(?m)^kubernetes_feature_enabled\{name="(\w+)".*\} (\d)$`)
	for _, gate := range gates.FindAllStringSubmatch(string(theirs.expect(200, "GET", "/metrics", "").body), -1) {
		if release.HasGate(gate[1]) {
			compared++
			equal(t, "the gate "+gate[1], api.Enabled(gate[1]), gate[2] == "1")
		}
	}
	equal(t, "many gates are compared", compared > 20, true)

	// describe returns the built-in resources that a client can write, and the fields of their types.
	describe := func(c *client) (lines []string) {
		for path := range ours.expect(200, "GET", "/openapi/v3", "").get("paths").Map() {
			for _, resource := range c.expect(200, "GET", "/"+path, "").get("resources").Array() {
				if !regexp.MustCompile(`^componentstatuses|/(exec|attach|log|portforward|proxy)$`).MatchString(resource.Get("name").Str) {
					lines = append(lines, path+" "+resource.Get("[name,kind,namespaced,verbs,shortNames,categories]").Raw)
				}
			}
			c.expect(200, "GET", "/openapi/v3/"+path, "").get("components.schemas").ForEach(func(model, schema gjson.Result) bool {
				if strings.HasPrefix(model.Str, "io.k8s.api.") && !strings.Contains(model.Str, ".Component") {
					for field := range schema.Get("properties").Map() {
						lines = append(lines, model.Str+"."+field)
					}
				}
				return true
			})
		}
		slices.Sort(lines)
		return slices.Compact(lines)
	}
	got, want := describe(ours), describe(theirs)
	for _, line := range slices.Concat(got, want) {
		_, here := slices.BinarySearch(got, line)
		_, there := slices.BinarySearch(want, line)
		if here != there {
			t.Errorf("%s: on Coracle %t, on kube-apiserver %t", line, here, there)
		}
	}
	for _, group := range theirs.expect(200, "GET", "/apis", "").get("groups.#.versions.#.groupVersion|@flatten").Array() {
		if !strings.Contains(group.Str, "example.com") && (!strings.Contains(group.Str, ".") || strings.Contains(group.Str, ".k8s.io/")) {
			ours.expect(200, "GET", "/apis/"+group.Str, "")
		}
	}
}
