package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestApplyCommand(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		// The file has each object before those that it needs.
		objects := strings.Join([]string{
			fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: owned,
				ownerReferences: [{apiVersion: %s/v1, kind: Widget, name: a, uid: from-elsewhere}]}}`, c.group()),
			c.widget("a", "", `"size":1`),
			"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, " + c.widgetsCRD()[1:],
			"{apiVersion: v1, kind: Namespace, metadata: {name: " + c.id + "}}",
		}, "\n---\n")
		objects = strings.ReplaceAll(objects, "\t", " ")
		dir := t.TempDir()
		good, bad := filepath.Join(dir, "good.yaml"), filepath.Join(dir, "bad.yaml")
		check(t, os.WriteFile(good, []byte(objects), 0o600))
		check(t, os.WriteFile(bad, []byte("apiVersion: v1\nkind: Secret\nmetadata:\n  name: Not_Valid\n"), 0o600))
		apply := func(status int, args ...string) string {
			t.Helper()
			output, got := c.coracle("", append([]string{"apply", "-n", c.id, "-f", good}, args...)...)
			if got != status {
				t.Fatalf("apply %v ended with %d:\n%s", args, got, output)
			}
			return output
		}
		widget := "Widget." + c.group() + " " + c.id + "/a "
		contains(t, apply(0, "--dry-run"), "Namespace "+c.id+" created (dry run)", "not tried")
		if c.name == "reference" {
			contains(t, apply(1, "--atomic"), "cannot write atomically", "nothing was applied")
			c.expect(404, "GET", "/api/v1/namespaces/"+c.id, "")
			contains(t, apply(0), widget+"created")
		} else {
			contains(t, apply(1, "--atomic", "-f", bad), "bad.yaml:4", "metadata.name", "nothing was applied")
			contains(t, apply(0, "--atomic", "--dry-run"), widget+"created (dry run)")
			c.expect(404, "GET", "/api/v1/namespaces/"+c.id, "")
			contains(t, apply(0, "--atomic"), widget+"created")
			contains(t, apply(0, "--atomic", "-o", "json"), `"outcome": "unchanged"`)
			rival := filepath.Join(dir, "rival.yaml")
			definition := "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, " + c.widgetsCRD()[1:]
			check(t, os.WriteFile(rival, []byte(strings.NewReplacer("\t", " ", "widgets", "rivals").Replace(definition)), 0o600))
			contains(t, apply(1, "--atomic", "-f", rival), "rival.yaml", "not served")
		}
		owner := c.expect(200, "GET", "/apis/"+c.group()+"/v1/namespaces/"+c.id+"/widgets/a", "").get("metadata.uid").Str
		owned := c.expect(200, "GET", "/api/v1/namespaces/"+c.id+"/configmaps/owned", "")
		equal(t, "the owner", owned.get("metadata.ownerReferences.0.uid").Str, owner)
		check(t, os.WriteFile(good, []byte(strings.Replace(objects, `"size":1`, `"size":2`, 1)), 0o600))
		contains(t, apply(1, "-f", bad), "Not_Valid failed", widget+"updated", "owned unchanged", "bad.yaml:4")
	})
}

func TestApplyCommandSaysWhyAKindIsNotServed(t *testing.T) {
	t.Parallel()
	const objects = `{apiVersion: v1, kind: Configmap, metadata: {name: a}}
---
{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: b}}
---
{apiVersion: example.com/v1, kind: Ghost, metadata: {name: c}}`
	output, status := coracleCommand(t, objects, "run", "--", must(shared.binary())(t), "apply", "-f", "-", "-o", "json")
	equal(t, "the status", status, 1)
	contains(t, output, `"Configmap" must be written "ConfigMap"`, "removed in Kubernetes 1.25; use batch/v1",
		`no "Ghost" in "example.com/v1"; add its CRD`)
	equal(t, "failures in the JSON", strings.Count(output, `"outcome": "failed"`), 3)
}
