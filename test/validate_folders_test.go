package test

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/kubeconfig"
)

// manifestFolder is a folder of files, in which commands are run.
type manifestFolder struct {
	t   *testing.T
	dir string
}

func newManifestFolder(t *testing.T, files map[string]string) manifestFolder {
	t.Helper()
	folder := manifestFolder{t: t, dir: t.TempDir()}
	for name, text := range files {
		path := filepath.Join(folder.dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return folder
}

// coracle runs the binary, expects an exit status, and returns its standard output, alone and with its standard error.
func (f manifestFolder) coracle(status int, args ...string) (stdout, both string) {
	f.t.Helper()
	binary := must(shared.binary())(f.t)
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir, command.Stderr = f.dir, &stderr
	output, _ := command.Output()
	both = string(output) + stderr.String()
	equal(f.t, fmt.Sprintf("the status of %q, with\n%s", args, both), command.ProcessState.ExitCode(), status)
	return string(output), both
}

// expect runs the binary, and looks for parts in all that it prints.
func (f manifestFolder) expect(status int, args string, parts ...string) {
	f.t.Helper()
	_, output := f.coracle(status, strings.Fields(args)...)
	contains(f.t, output, parts...)
}

// inlineManifest returns a document of one line. rest starts inside the metadata.
func inlineManifest(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {name: %s%s}\n", apiVersion, kind, name, rest)
}

func kiteDefinition(maxHeight int) string {
	return inlineManifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "kites.example.com", fmt.Sprintf(
		`}, spec: {group: example.com, scope: Namespaced, names: {kind: Kite, plural: kites}, versions: [{name: v1, `+
			`served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {`+
			`color: {type: string, enum: [red]}, height: {type: integer, maximum: %d}}}}}]}`, maxHeight))
}

func kiteManifest(name string, height int) string {
	return inlineManifest("example.com/v1", "Kite", name, fmt.Sprint("}, height: ", height))
}

func podManifest(name, spec string) string {
	return inlineManifest("v1", "Pod", name, "}, spec: {containers: [{name: c, image: i}], "+spec+"}")
}

func serviceManifest(name, spec string) string {
	return inlineManifest("v1", "Service", name, "}, spec: {selector: {a: b}, ports: [{port: 80}], "+spec+"}")
}

func TestEveryCommandBuildsAKustomization(t *testing.T) {
	t.Parallel()
	f := newManifestFolder(t, map[string]string{
		"crd/kustomization.yaml":     "resources: [bases/kites.yaml]\nconfigurations: [kustomizeconfig.yaml]",
		"crd/kustomizeconfig.yaml":   "varReference: [{path: metadata/annotations}]",
		"crd/bases/kites.yaml":       kiteDefinition(9),
		"crd/patches/webhook.yaml":   inlineManifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a", "}"),
		"samples/kustomization.yaml": "namePrefix: my-\nresources: [kite.yaml]",
		"samples/kite.yaml":          kiteManifest("kite", 1),
	})
	const skipped = "skipped 1 file (not used by a kustomization that was built): crd/patches/webhook.yaml"
	f.expect(0, "validate crd samples", skipped, "2 of 2 objects are valid; 1 file skipped")
	f.expect(0, "run --apply crd --apply samples -- "+tool(t, "kubectl")+" get kites", skipped, "my-kite")
	f.expect(0, "crd convert crd", skipped, "name: kites.example.com")
	_, c := ownServer(t, coracle.Config{Apply: []string{f.dir}})
	c.expect(200, "GET", "/apis/example.com/v1/namespaces/default/kites/my-kite", "")
}

func TestValidateJudgesOverlaysApart(t *testing.T) {
	t.Parallel()
	namespace := func(level string) string {
		return inlineManifest("v1", "Namespace", "default", ", labels: {pod-security.kubernetes.io/enforce: "+level+"}}")
	}
	const policy = "admissionregistration.k8s.io/v1"
	f := newManifestFolder(t, map[string]string{
		"built/base/kustomization.yaml": "resources: [web.yaml]",
		"built/base/web.yaml": inlineManifest("v1", "Service", "web",
			"}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}"),
		"built/dev/kustomization.yaml":  "namespace: dev\nresources: [../base]",
		"built/prod/kustomization.yaml": "namespace: prod\nresources: [../base]",

		"plain/dev/cluster.yaml":  namespace("privileged") + kiteDefinition(99),
		"plain/dev/app.yaml":      podManifest("web", "hostPID: true") + kiteManifest("kite", 50),
		"plain/prod/cluster.yaml": namespace("baseline") + kiteDefinition(9),
		"plain/prod/app.yaml":     podManifest("web", "hostIPC: true") + kiteManifest("kite", 50),

		"policy/rule.yaml": inlineManifest(policy, "ValidatingAdmissionPolicy", "closed",
			`}, spec: {validations: [{expression: "object.spec.type != 'NodePort'"}], matchConstraints: {resourceRules: `+
				`[{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [services]}]}}`) +
			inlineManifest(policy, "ValidatingAdmissionPolicyBinding", "closed",
				"}, spec: {policyName: closed, validationActions: [Deny]}"),
	})
	f.expect(0, "validate built", "2 of 2 objects are valid")
	f.expect(1, "validate built policy", "built in built/dev", "built in built/prod", "2 of 4 objects are valid, 2 invalid")
	f.expect(1, "validate plain", `plain/prod/app.yaml:1: document 1 (Pod "web")`,
		`plain/prod/app.yaml:2: document 2 (Kite "kite")`, "6 of 8 objects are valid, 2 invalid, 0 not checked")
}

func TestValidateTakesSchemasFromElsewhere(t *testing.T) {
	t.Parallel()
	f := newManifestFolder(t, map[string]string{
		"crds/kites.yaml": kiteDefinition(9) + podManifest("never-judged", "nonsense: 1"),
		"own/kites.yaml":  kiteDefinition(99),
		"broken.yaml":     strings.Replace(kiteDefinition(9), "Namespaced", "Local", 1),
		"kites.yaml":      kiteManifest("low", 1) + kiteManifest("high", 50),
	})
	const judged = "1 of 2 objects are valid, 1 invalid, 0 not checked"
	const unjudged = "0 of 2 objects are valid, 0 invalid, 2 not checked"
	f.expect(1, "validate kites.yaml", "add its CRD", unjudged)
	f.expect(0, "validate kites.yaml --ignore-missing-schemas", unjudged)
	f.expect(1, "validate kites.yaml --schemas crds", judged)
	f.expect(0, "validate kites.yaml own --schemas crds", "3 of 3 objects are valid")
	f.expect(1, "validate kites.yaml --schemas broken.yaml", "a schema cannot be used: broken.yaml:1")
	f.expect(1, "validate kites.yaml --schemas kites.yaml", "there is no CRD")
	for _, kind := range []string{"Pod,kite", "Kite.example.com", "example.com/v1/Kite"} {
		f.expect(0, "validate kites.yaml --schemas crds --skip "+kind, unjudged)
	}
	f.expect(0, "validate kites.yaml own --skip CustomResourceDefinition", "2 of 3 objects are valid, 0 invalid, 1 not")

	cluster, c := ownServer(t, coracle.Config{Apply: []string{f.dir + "/own"}})
	check(t, kubeconfig.Write(f.dir+"/admin", cluster.RESTConfig()))
	check(t, kubeconfig.Write(f.dir+"/guest", must(cluster.RESTConfigFor("guest"))(t)))
	f.expect(0, "validate kites.yaml --schemas-from-cluster --kubeconfig admin", "2 of 2 objects are valid")
	f.expect(1, "validate kites.yaml --kubeconfig admin --schemas crds", judged)
	f.expect(0, "validate kites.yaml --kubeconfig guest", "its OpenAPI schemas are used", "2 of 2 objects are valid")
	c.expect(404, "GET", "/apis/example.com/v1/namespaces/default/kites/low", "")
}

func TestValidateStandsInForTheCluster(t *testing.T) {
	t.Parallel()
	f := newManifestFolder(t, map[string]string{
		"right.yaml": serviceManifest("dns", "clusterIP: 172.20.0.10") + serviceManifest("first", "clusterIP: 10.0.0.1") +
			serviceManifest("six", "clusterIP: 'fd12::a', ipFamilies: [IPv6]") +
			serviceManifest("both", "ipFamilyPolicy: RequireDualStack") +
			podManifest("a", "priorityClassName: low, runtimeClassName: kata") +
			podManifest("b", "priorityClassName: low, priority: 7, preemptionPolicy: Never") +
			podManifest("c", "runtimeClassName: kata, overhead: {cpu: 1}, resources: {}"),
		"wrong.yaml": serviceManifest("a", "clusterIP: 10.96.0.10") + serviceManifest("b", "clusterIP: 10.96.0.10") +
			serviceManifest("c", "clusterIP: 10.96.0.999") + serviceManifest("d", "clusterIP: 10.96.0.4, ipFamilies: [IPv6]") +
			inlineManifest("scheduling.k8s.io/v1", "PriorityClass", "low", "}, value: 1") +
			podManifest("a", "priorityClassName: low, priority: 7") + podManifest("b", "priorityClassName: system-typo"),
	})
	f.expect(0, "validate right.yaml", "7 of 7 objects are valid",
		`warning: the PriorityClass "low" is not among the manifests`, `warning: the RuntimeClass "kata" is not among`)
	f.expect(1, "validate right.yaml --enable-admission-plugins RuntimeClass,ServiceAccount",
		`RuntimeClass "kata" not found`, "5 of 7 objects are valid")
	f.expect(1, "validate wrong.yaml", "IP 10.96.0.10: provided IP is already allocated",
		`"10.96.0.4": must be an IPv6 address`, "2 of 7 objects are valid")
}

func TestValidateJudgesWhatSOPSLeavesReadable(t *testing.T) {
	t.Parallel()
	encrypt := strings.NewReplacer(
		"TEXT", `"ENC[AES256_GCM,data:a/b/,iv:AA==,tag:AA==,type:str]"`,
		"NUMBER", `"ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:int]"`).Replace
	const sops = ", sops: {mac: TEXT, version: 3.9.0}"
	f := newManifestFolder(t, map[string]string{
		"crd.yaml": kiteDefinition(9),
		"right.yaml": encrypt(
			inlineManifest("v1", "Secret", "a", "}, type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: TEXT}"+sops) +
				inlineManifest("TEXT", "TEXT", "TEXT", "}"+sops) +
				inlineManifest("example.com/v1", "Kite", "a", "}, color: TEXT, height: NUMBER"+sops)),
		"wrong.yaml": encrypt(inlineManifest("v1", "Secret", "a", "}, stringData: {bad key: TEXT}"+sops) +
			inlineManifest("v1", "Secret", "b", "}, type: kubernetes.io/tls, data: {tls.crt: TEXT}"+sops) +
			inlineManifest("example.com/v1", "Kite", "a", "}, color: TEXT, height: 10"+sops)),
	})
	f.expect(0, "validate --schemas crd.yaml right.yaml", "0 invalid, 3 not checked")
	f.expect(1, "validate --schemas crd.yaml wrong.yaml", "data[bad key]", "data[tls.key]", "height", "3 invalid")
	f.expect(1, "run --apply right.yaml -- true", "encrypted with SOPS")
}

func TestExportedObjectsApplyElsewhere(t *testing.T) {
	t.Parallel()
	_, source := ownProcess(t, t.TempDir(), "--store", "memory", "--service-cluster-ip-range", "fd12::/112,10.96.0.0/16")
	source.kubectl("create", "job", "once", "--image", "i")
	source.kubectl("create", "service", "nodeport", "web", "--tcp", "80")
	source.kubectl("create", "service", "clusterip", "headless", "--clusterip", "None")
	f := newManifestFolder(t, map[string]string{
		"export.yaml": source.kubectl("get", "jobs,services", "-o", "yaml"),
		"chosen.yaml": serviceManifest("dns", "clusterIP: 10.96.0.10"),
	})
	f.expect(0, "validate export.yaml", "4 of 4 objects are valid")
	server, c := ownServer(t, coracle.Config{Apply: []string{f.dir + "/export.yaml"}})
	check(t, server.Apply(t.Context(), f.dir+"/export.yaml"))
	const headless, web = defaultNamespace + "/services/headless", defaultNamespace + "/services/web"
	equal(t, "the headless address", c.expect(200, "GET", headless, "").get("spec.clusterIP").Str, "None")
	const nodePort = "spec.ports.0.nodePort"
	equal(t, "the node port", c.expect(200, "GET", web, "").get(nodePort).Int(),
		source.expect(200, "GET", web, "").get(nodePort).Int())
	f.expect(1, "run --apply chosen.yaml -- true", "does not match the current range")
}

func TestValidateAndApplyTakeAPortWithTwoNames(t *testing.T) {
	t.Parallel()
	deployment := func(image string) string {
		return inlineManifest("apps/v1", "Deployment", "web", "}, spec: {selector: {matchLabels: {a: b}}, template: "+
			"{metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "+image+", "+
			"ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]}]}}}")
	}
	f := newManifestFolder(t, map[string]string{"a.yaml": deployment("one"), "b.yaml": deployment("two")})
	f.expect(0, "validate a.yaml", "duplicate port definition", "1 of 1 objects are valid")
	f.expect(0, "run --apply . -- "+tool(t, "kubectl")+" get deployment web -o jsonpath={..image}:{..ports[*].name}",
		"two:http metrics", "b.yaml:1: document 1", "defines the same object as a.yaml:1")
}

func TestValidateAndApplyTakeAnEmptyField(t *testing.T) {
	t.Parallel()
	withSpec := strings.Replace(kiteDefinition(9), "color:", "spec: {type: object}, color:", 1)
	kite := inlineManifest("example.com/v1", "Kite", "a", "}, spec: null")
	f := newManifestFolder(t, map[string]string{
		"optional.yaml": withSpec + kite + kite,
		"required.yaml": strings.Replace(withSpec, "properties:", "required: [spec], properties:", 1) + kite,
	})
	f.expect(0, "validate optional.yaml", "3 of 3 objects are valid")
	f.expect(0, "run --apply optional.yaml -- "+tool(t, "kubectl")+" get kites -o name", "kite.example.com/a")
	f.expect(1, "validate required.yaml", "spec: Required value; a key with nothing after it")
	f.expect(1, "run --apply required.yaml -- true", "spec: Required value")
}

func TestValidateAndApplyNameTheCause(t *testing.T) {
	t.Parallel()
	const container = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - name: c\n    image: i\n"
	for text, want := range map[string]string{
		container + "    env:\n    - {name: A, value: a}\n    - name: B\n      value: 80\n": `a.yaml:11: document 1 (Pod "a"): ` +
			"spec.containers[0].env[1].value: must be a string, not the number 80; put it in quotes",
		container + "    livenessProbe: {exec: {command: [sleep, 1]}}\n":       "exec.command[1]: must be a string",
		container + "    resources: {limits: {memory: 1GB}}\n":                 `limits.memory: Invalid value: "1GB": must be a quantity`,
		container + "    ports: {containerPort: 80}\n":                         "ports: must be a list, not a map",
		inlineManifest("v1", "Secret", "a", "}, data: {a: b c}"):               "data.a: must be base64",
		inlineManifest("v1", "Secret", "a", ", labels: {a: yes}}"):             "metadata.labels.a: must be a string, not the boolean",
		inlineManifest("v1", "Secret", `"{{ .Release.Name }}"`, "}"):           "unrendered template",
		inlineManifest("v1", "configmap", "a", "}"):                            `kind: "configmap" must be written "ConfigMap"`,
		inlineManifest("networking.k8s.io/v1beta", "Ingress", "a", "}"):        "use networking.k8s.io/v1",
		inlineManifest("rbac.authorization.k8s.io/v1alpha1", "Role", "a", "}"): "removed in Kubernetes 1.23",
		inlineManifest("v1", "Deployment", "a", "}"):                           "use apps/v1",
		inlineManifest("rbac.authorization.k8s.io/v1", "Roll", "a", "}"):       "check the spelling",
		inlineManifest("policy/v1beta1", "PodDisruptionBudget", "a", "}"): "policy/v1beta1 PodDisruptionBudget was removed " +
			"in Kubernetes 1.25; use policy/v1",
		kiteDefinition(9) + inlineManifest("example.com/v2", "Kite", "a", "}"): "use example.com/v1",
	} {
		f := newManifestFolder(t, map[string]string{"a.yaml": text})
		f.expect(1, "validate --ignore-missing-schemas a.yaml", want, "1 invalid")
		f.expect(1, "run --apply a.yaml -- true", want)
	}
}

func TestValidateWritesReports(t *testing.T) {
	t.Parallel()
	f := newManifestFolder(t, map[string]string{
		"a,b.yaml": inlineManifest("v1", "Secret", "right", "}") + kiteManifest("unknown", 1) +
			inlineManifest("v1", "Secret", "wrong", `}, "<a>%\n::error::\e": 1`),
		"tab.yaml":    "apiVersion: v1\nmetadata:\n\tname: a\n",
		"values.yaml": "replicas: 1\n",
	})
	report := func(format string) string {
		stdout, _ := f.coracle(1, "validate", ".", "--ignore-missing-schemas", "-o", format)
		equal(t, "an escape character in "+format, strings.Contains(stdout, "\x1b"), false)
		return stdout
	}
	equal(t, "as JSON", gjson.Get(report("json"), "[#.severity,#.line]").Raw,
		`[["not-checked","error","error","skipped"],[2,3,3,0]]`)
	contains(t, report("github"),
		`::error file=a%2Cb.yaml,line=3::Secret "wrong": <a>%25%0A::error::\x1b: unknown field`+"\n",
		"::error file=tab.yaml,line=3::line 3 is indented with a tab",
		"1 of 3 objects are valid, 1 invalid, 1 not checked; 1 file skipped; 1 file could not be read or built\n")

	type outcome struct {
		Message string `xml:"message,attr"`
	}
	var junit struct {
		Tests    int       `xml:"tests,attr"`
		Failures []outcome `xml:"testsuite>testcase>failure"`
		Errors   []outcome `xml:"testsuite>testcase>error"`
		Skipped  []outcome `xml:"testsuite>testcase>skipped"`
	}
	check(t, xml.Unmarshal([]byte(report("junit")), &junit))
	equal(t, "the cases", fmt.Sprint(junit.Tests, len(junit.Failures), len(junit.Errors), len(junit.Skipped)), "5 1 1 2")
	contains(t, fmt.Sprint(junit), "<a>%", "indented with a tab", "not a manifest")
}

func TestValidateKeepsFileNamesFromTheRunner(t *testing.T) {
	t.Parallel()
	f := newManifestFolder(t, map[string]string{"##[group].yaml": "apiVersion: [", "::debug::.yaml": "apiVersion: ["})
	stdout, both := f.coracle(1, "validate", ".", "-o", "github")
	stderr := strings.TrimPrefix(both, stdout)
	contains(t, stderr, "## [group].yaml:1", "\n: :debug::.yaml:1")
}

func TestValidateTakesPublishedSchemasAsARestrictedUser(t *testing.T) {
	t.Parallel()
	definition := strings.NewReplacer("example.com", "kites.k8s.io", "scope: Namespaced", "scope: Cluster",
		"}, spec:", ", annotations: {api-approved.kubernetes.io: unapproved}}, spec:",
		"served: true,", "served: true, subresources: {status: {}},",
		"color:", `status: {type: object, required: [phase], properties: {phase: {type: string}}}, `+
			`size: {x-kubernetes-int-or-string: true}, tails: {type: array, items: {type: object, `+
			`x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}, `+
			`wind: {type: integer, x-kubernetes-validations: [{rule: "self < 5", message: too windy}]}, color:`,
	).Replace(kiteDefinition(9))
	kite := func(name, rest string) string { return inlineManifest("kites.k8s.io/v1", "Kite", name, "}, "+rest) }
	f := newManifestFolder(t, map[string]string{
		"crd.yaml": definition,
		"all.yaml": kite("right", "size: 1, status: {}, tails: [{apiVersion: v1, kind: A, metadata: {name: a}}]") +
			kite("windy", "wind: 7") + kite("misspelt", "colour: red") + kiteManifest("unknown", 1) +
			inlineManifest("scheduling.k8s.io/v1", "PriorityClass", "low", "}, value: 1"),
	})
	cluster, _ := ownServer(t, coracle.Config{Apply: []string{f.dir + "/crd.yaml"}})
	check(t, kubeconfig.Write(f.dir+"/guest", must(cluster.RESTConfigFor("guest"))(t)))
	f.expect(1, "validate all.yaml --kubeconfig guest",
		"too windy", "colour: unknown field", "2 of 5 objects are valid, 2 invalid, 1 not checked")
}

func TestNodePortRangeIsTheClustersOwn(t *testing.T) {
	t.Parallel()
	service := func(name string, port int) string {
		return inlineManifest("v1", "Service", name,
			fmt.Sprintf("}, spec: {type: NodePort, ports: [{port: 80, nodePort: %d}]}", port))
	}
	f := newManifestFolder(t, map[string]string{
		"right.yaml": service("low", 443) + serviceManifest("checked",
			"type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 40000"),
		"wrong.yaml":    service("a", 443) + service("b", 443) + service("c", 70000),
		"exported.yaml": service("a, uid: b", 443),
		"picks.yaml":    service("a", 0) + service("b", 443),
	})
	f.expect(0, "validate right.yaml", "warning: the node port 443 is outside", "40000", "2 of 2 objects are valid")
	f.expect(1, "validate right.yaml --service-node-port-range 30000-32767", "ports is 30000-32767", "2 invalid")
	f.expect(1, "validate wrong.yaml", "already allocated", "70000", "1 of 3 objects are valid")
	f.expect(1, "run --apply right.yaml -- true", "ports is 30000-32767")
	f.expect(0, "run --apply exported.yaml -- true", "left out the node port 443")
	f.expect(0, "run --service-node-port-range 443-444 --apply picks.yaml -- "+tool(t, "kubectl")+" get services",
		"80:443/TCP", "80:444/TCP")
	f.expect(0, "run --service-node-port-range 0-443 --apply picks.yaml -- true")
	f.expect(1, "run --service-node-port-range 0-0 -- true", "must lie within 1-65535")
}

func TestEncryptedObjectsOfAnOperatorAndInAList(t *testing.T) {
	t.Parallel()
	const text = `"ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"`
	const sops = ", sops: {mac: " + text + "}"
	kite := inlineManifest("example.com/v1", "Kite", "a", "}"+sops)
	f := newManifestFolder(t, map[string]string{
		"plain.yaml": kiteDefinition(9) + kite,
		"operator.yaml": kite + strings.Replace(kiteDefinition(9), "properties: {",
			"required: [sops], properties: {sops: {type: object, x-kubernetes-preserve-unknown-fields: true}, ", 1),
		"list.yaml": "{apiVersion: v1, kind: List, items: [" +
			"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: " + text + "}}]" + sops + "}",
	})
	f.expect(0, "run --apply operator.yaml -- true")
	f.expect(0, "validate operator.yaml", "0 invalid, 1 not checked")
	f.expect(1, "run --apply plain.yaml -- true", "encrypted with SOPS")
	f.expect(0, "validate list.yaml", "0 invalid, 1 not checked")
	f.expect(1, "run --apply list.yaml -- true", "encrypted with SOPS")
}
