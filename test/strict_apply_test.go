package test

import (
	"fmt"
	"testing"

	"github.com/coracle/coracle"
)

// TestAStrictApplyFailsAsTheReferences takes a CRD through the two upgrades that break server-side apply on a cluster.
func TestAStrictApplyFailsAsTheReferences(t *testing.T) {
	t.Parallel()
	_, strict := ownServer(t, coracle.Config{StrictApply: true})
	_, lenient := ownServer(t, coracle.Config{})
	servers := map[*client]bool{strict: true, lenient: false}
	if hasReference() {
		servers[must(shared.reference())(t).client(t)] = true
	}
	for c, fails := range servers {
		version := func(name string, storage bool, fields string) string {
			return fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}`,
				name, storage, fields)
		}
		old, current := version("v1", false, "a: {type: string}"), version("v2", true, "a: {type: string}, b: {type: string}")
		crd := crdsPath + "/boats." + c.group()
		c.expect(201, "POST", crdsPath, fmt.Sprintf(`{metadata: {name: boats.%s}, spec: {group: %[1]s, scope: Cluster, names: {plural: boats, kind: Boat}, versions: [%s, %s]}}`,
			c.group(), old, current))
		apply := func(version, name, manager, spec string) answer {
			return c.do("PATCH", fmt.Sprintf("/apis/%s/%s/boats/%s?fieldManager=%s", c.group(), version, name, manager),
				fmt.Sprintf("{apiVersion: %s/%s, kind: Boat, metadata: {name: %s}, spec: {%s}}", c.group(), version, name, spec), applyPatch)
		}
		expect := func(got answer, message string) {
			t.Helper()
			equal(t, fmt.Sprint(c.name, " fails, in ", got), got.code, map[bool]int{true: 500, false: 200}[fails])
			if fails {
				contains(t, got.get("message").Str, message)
			}
		}
		for _, name := range []string{"widened", "stranded"} {
			eventually(t, "the kind is served", func() bool { return apply("v1", name, "first", "a: x").code == 201 })
		}
		expect(apply("v2", "widened", "first", "a: x, b: z"), ".spec.b: field not declared in schema")

		c.expect(200, "PATCH", crd, "spec: {versions: ["+current+"]}", mergePatch)
		eventually(t, "the old version has gone", func() bool { return c.do("GET", "/apis/"+c.group()+"/v1/boats", "").code == 404 })
		var got answer
		eventually(t, "the server has noticed", func() bool {
			got = apply("v2", "stranded", "second&dryRun=All", "b: z")
			return !fails || got.code != 500 || got.get("message").Str == "request to convert CR to an invalid group/version: "+c.group()+"/v1"
		})
		expect(got, "request to convert CR to an invalid group/version")
		c.expect(200, "DELETE", crd, "")
	}
}
