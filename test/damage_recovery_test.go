package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// clientCommand runs a command of coracle against the server, and returns all that it printed.
func (s *spoiledStore) clientCommand(args ...string) (string, error) {
	args = append(args, "--kubeconfig", s.kubeconfig)
	output, err := exec.CommandContext(s.t.Context(), must(shared.binary())(s.t), args...).CombinedOutput()
	return string(output), err
}

func TestADamagedObjectCanBeReplacedOrUndone(t *testing.T) {
	onSpoiledStores(t, func(t *testing.T, s *spoiledStore) {
		widgets, crd := s.widgets(), crdsPath+"/widgets."+s.group()
		s.expect(201, "POST", widgets, s.widget("w", "", ""))
		uid := s.expect(200, "PATCH", crd, "metadata: {annotations: {note: spoil-me}}", mergePatch).get("metadata.uid").Str
		s.expect(201, "POST", spoiledMaps, spoiledMap("map", "", "first"))
		damaged := s.expect(200, "PUT", spoiledMaps+"/map", spoiledMap("map", "", "spoil-me")).version()
		s.flip("spoil-me")
		s.start()

		output, err := s.clientCommand("backup", filepath.Join(t.TempDir(), "backup.tar.gz"))
		if err == nil {
			t.Errorf("a backup has succeeded without the damaged objects:\n%s", output)
		}
		contains(t, output, "damaged objects were left out")

		equal(t, "a patch", s.expect(500, "PATCH", crd, "metadata: {labels: {a: b}}", mergePatch).get("reason").Str, "StorageReadError")
		equal(t, "the UID", s.expect(200, "PUT", crd, s.widgetsCRD()).get("metadata.uid").Str, uid)
		s.expectListed(widgets, "w")

		contains(t, must(s.clientCommand("history", "configmap/map", "-n", "team"))(t), "first", "damaged")
		must(s.clientCommand("undo", "configmap/map", "-n", "team", "--yes"))(t)
		equal(t, "the value", s.expect(200, "GET", spoiledMaps+"/map", "").get("data.k").Str, "first")
		output, _ = s.clientCommand("undo", "configmap/map", "-n", "team", "--yes")
		contains(t, output, "revision "+damaged+" is damaged")

		// Now only history has the damage, and a read of it logs that.
		s.stop()
		s.start()
		must(s.clientCommand("history", "configmap/map", "-n", "team"))(t)
		contains(t, s.logged(), "name=map revision="+damaged)
	})
}

func TestADamagedParamIsNotPassedOver(t *testing.T) {
	onSpoiledStores(t, func(t *testing.T, s *spoiledStore) {
		const admission, secrets = "/apis/admissionregistration.k8s.io/v1/", "/api/v1/namespaces/team/secrets"
		s.createNamespace("team")
		s.expect(201, "POST", spoiledMaps, spoiledMap("ban", "labels: {ban: secrets}", "spoil-me"))
		s.expect(201, "POST", admission+"validatingadmissionpolicies", fmt.Sprintf(`{metadata: {name: ban}, spec: {
			paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: %q}],
			matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}}}`, "params == null"))
		s.expect(201, "POST", admission+"validatingadmissionpolicybindings", `{metadata: {name: ban}, spec: {policyName: ban,
			validationActions: [Deny], paramRef: {selector: {matchLabels: {ban: secrets}}, parameterNotFoundAction: Allow}}}`)
		s.expect(422, "POST", secrets, "metadata: {name: key}")
		s.flip("spoil-me")
		s.start()
		contains(t, s.expect(422, "POST", secrets, "metadata: {name: key}").get("message").Str, "damaged")
	})
}
