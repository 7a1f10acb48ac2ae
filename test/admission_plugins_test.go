package test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/testbed"
)

// requestedPlugins is the configuration under which the scenarios of testdata/admission run.
func requestedPlugins() coracle.Config {
	return coracle.Config{
		KeepGarbage: true,
		EnableAdmissionPlugins: []string{
			"ServiceAccount", "OwnerReferencesPermissionEnforcement", "AlwaysPullImages", "DenyServiceExternalIPs",
			"ExtendedResourceToleration", "LimitPodHardAntiAffinityTopology", "PodNodeSelector",
		},
		DisableAdmissionPlugins: []string{"DefaultTolerationSeconds", "NamespaceLifecycle"},
	}
}

// referenceWithPlugins starts a kube-apiserver with the same plugins, and with those that 1.34 has only behind a gate.
func referenceWithPlugins(t *testing.T) *server {
	config := requestedPlugins()
	return ownReference(t, testbed.Reference{
		ServiceAccounts: true,
		Flags: []string{
			"--enable-admission-plugins=" + strings.Join(config.EnableAdmissionPlugins, ","),
			"--disable-admission-plugins=" + strings.Join(config.DisableAdmissionPlugins, ","),
			"--feature-gates=MutatingAdmissionPolicy=true,PodTopologyLabelsAdmission=true",
			"--runtime-config=admissionregistration.k8s.io/v1beta1=true",
		},
	}).server
}

// TestPluginsOnRequest replays the scenarios that need servers of their own. With -record, it writes their answers.
func TestPluginsOnRequest(t *testing.T) {
	t.Parallel()
	play := func(t *testing.T, s *server, policies string, recording bool) {
		for _, file := range must(filepath.Glob("testdata/admission/*.txt"))(t) {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
				steps, p := parseScenario(string(must(os.ReadFile(file))(t))), newPlayer(s.client(t))
				p.variables["POLICIES"] = policies
				p.play(steps, func(s *step, got []string) {
					if diff := cmp.Diff(readable(s.want), readable(got)); diff != "" && !recording {
						t.Errorf("%s:%d: %s (-recorded +got):\n%s", file, s.line, s.request, diff)
					}
					s.want = got
				})
				if recording {
					check(t, os.WriteFile(file, []byte(formatScenario(steps)), 0o600))
				}
			})
		}
	}
	if hasReference() {
		t.Run("reference", func(t *testing.T) { play(t, referenceWithPlugins(t), registrationPath+"beta1", *record) })
	}
	t.Run("coracle", func(t *testing.T) {
		_, c := ownServer(t, requestedPlugins())
		play(t, c.server, registrationPath, false)
	})
}

func TestPluginNamesAreChecked(t *testing.T) {
	t.Parallel()
	for message, config := range map[string]coracle.Config{
		`no admission plugin "NodeRestriction"`: {EnableAdmissionPlugins: []string{"NodeRestriction"}},
		`no admission plugin "podsecurity"`:     {DisableAdmissionPlugins: []string{"podsecurity"}},
		"Priority is both enabled and disabled": {
			EnableAdmissionPlugins: []string{"Priority"}, DisableAdmissionPlugins: []string{"Priority"},
		},
	} {
		contains(t, refusedStart(t, config), message)
	}
}

func TestEachPluginCanBeDisabled(t *testing.T) {
	t.Parallel()
	const core, pod = "/api/v1/namespaces/default/", "{metadata: {name: p}, spec: {%s containers: [{name: a, image: i}]}}"
	const rule = `[{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]`
	h := startHooks(t, map[string]hookFunc{"/": denying})
	hook := fmt.Sprintf("{metadata: {name: h}, webhooks: [{name: h.example.com, sideEffects: None, admissionReviewVersions: [v1], %s, rules: %s}]}",
		h.at("/"), rule)
	for plugin, refused := range map[string]struct{ setupPath, setup, spec string }{
		"Priority":                   {spec: "priorityClassName: missing,"},
		"RuntimeClass":               {spec: "runtimeClassName: missing,"},
		"LimitRanger":                {setupPath: core + "limitranges", setup: "{metadata: {name: l}, spec: {limits: [{type: Pod, max: {cpu: 1}}]}}"},
		"ResourceQuota":              {setupPath: core + "resourcequotas", setup: "{metadata: {name: q}, spec: {hard: {pods: 0}}}"},
		"MutatingAdmissionWebhook":   {setupPath: registrationPath + "/mutatingwebhookconfigurations", setup: hook},
		"ValidatingAdmissionWebhook": {setupPath: registrationPath + "/validatingwebhookconfigurations", setup: hook},
	} {
		for _, disabled := range [][]string{nil, {plugin}} {
			_, c := ownServer(t, coracle.Config{DisableAdmissionPlugins: disabled})
			if refused.setup != "" {
				c.expect(201, "POST", refused.setupPath, refused.setup)
			}
			accepted := c.do("POST", core+"pods", fmt.Sprintf(pod, refused.spec)).code == 201
			equal(t, fmt.Sprint("accepted by ", plugin, " without ", disabled), accepted, disabled != nil)
		}
	}
}

// kube-apiserver cannot convert the result back, and refuses the write.
func TestMutatingPolicySeesItsOwnVersion(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.expect(201, "POST", registrationPath+"/mutatingadmissionpolicies", `{metadata: {name: p}, spec: {reinvocationPolicy: Never,
		matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [autoscaling], apiVersions: [v1], resources: ["*"]}]},
		mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{targetCPUUtilizationPercentage: 42}}"}}]}}`)
	c.expect(201, "POST", registrationPath+"/mutatingadmissionpolicybindings", "{metadata: {name: p}, spec: {policyName: p}}")
	got := c.expect(201, "POST", "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers",
		"{metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}")
	equal(t, "the target", got.get("spec.metrics.0.resource.target.averageUtilization").Int(), 42)
}

// kube-apiserver, as 1.34, has no such plugin.
func TestResizeHasToFitItsNode(t *testing.T) {
	t.Parallel()
	for version, code := range map[string]int{"1.35": 200, "1.36": 403} {
		_, c := ownServer(t, coracle.Config{KubernetesVersion: version})
		c.expect(201, "POST", "/api/v1/nodes", "{metadata: {name: node}, status: {allocatable: {cpu: 2}}}")
		c.expect(201, "POST", defaultPods,
			"{metadata: {name: p}, spec: {nodeName: node, containers: [{name: a, image: i, resources: {requests: {cpu: 1}}}]}}")
		resize := func(code, cpus int) answer {
			return c.expect(code, "PATCH", defaultPods+"/p/resize",
				fmt.Sprintf("spec: {containers: [{name: a, resources: {requests: {cpu: %d}}}]}", cpus),
				strategicPatch)
		}
		resize(200, 2)
		if got := resize(code, 3); code == 403 {
			equal(t, "the cause", got.get("details.causes.0.reason").Str, "NodeCapacity")
		}
	}
}

func TestResizeNeedsTheNodesDeclaredFeatures(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const feature, resize = "InPlacePodLevelResourcesVerticalScaling", "spec: {resources: {requests: {cpu: 2}}}"
	c.expect(201, "POST", "/api/v1/nodes", "metadata: {name: node}")
	c.expect(201, "POST", defaultPods, "{metadata: {name: p}, spec: {nodeName: node, resources: {requests: {cpu: 1}}, containers: [{name: a, image: i}]}}")
	contains(t, c.expect(403, "PATCH", defaultPods+"/p/resize", resize, strategicPatch).get("message").Str, feature)
	c.expect(200, "PATCH", "/api/v1/nodes/node/status", "status: {declaredFeatures: ["+feature+"]}", mergePatch)
	c.expect(200, "PATCH", defaultPods+"/p/resize", resize, strategicPatch)
}

func TestTrustBundleNeedsTheRightToAttest(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const rbac, bundles = "/apis/rbac.authorization.k8s.io/v1/", "/apis/certificates.k8s.io/v1/clustertrustbundles"
	c.expect(201, "POST", rbac+"clusterroles", `{metadata: {name: r}, rules: [
		{apiGroups: [certificates.k8s.io], resources: [clustertrustbundles], verbs: ["*"]},
		{apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/mine], verbs: [attest]}]}`)
	c.expect(201, "POST", rbac+"clusterrolebindings", "{metadata: {name: r}, roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: User, name: ann}]}")
	authority := must(auth.NewAuthority())(t)
	bundle := func(signer string) string {
		return fmt.Sprintf(`{metadata: {name: "example.com:%s:b"}, spec: {signerName: example.com/%[1]s, trustBundle: %q}}`, signer, authority.PEM)
	}
	const ann = "Impersonate-User: ann"
	c.expect(201, "POST", bundles, bundle("mine"), ann)
	contains(t, c.expect(403, "POST", bundles, bundle("theirs"), ann).get("message").Str,
		`user not permitted to attest for signerName "example.com/theirs"`)
	c.expect(201, "POST", bundles, bundle("theirs"))
	c.expect(403, "PATCH", bundles+"/example.com:theirs:b", "metadata: {labels: {a: b}}", mergePatch, ann)
	c.expect(200, "PATCH", bundles+"/example.com:theirs:b", "metadata: {finalizers: [example.com/hold]}", mergePatch, ann)
}

func TestPodCertificateStatusNeedsTheRightToSign(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const rbac = "/apis/rbac.authorization.k8s.io/v1/"
	const requests = "/apis/certificates.k8s.io/v1/namespaces/default/podcertificaterequests"
	c.expect(201, "POST", rbac+"clusterroles", `{metadata: {name: r}, rules: [
		{apiGroups: [certificates.k8s.io], resources: [podcertificaterequests/status], verbs: [patch]},
		{apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/mine], verbs: [sign]}]}`)
	c.expect(201, "POST", rbac+"clusterrolebindings", "{metadata: {name: r}, roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: User, name: ann}]}")
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	stub := base64.StdEncoding.EncodeToString(must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key))(t))
	deny := func(code int, signer string) answer {
		c.expect(201, "POST", requests, fmt.Sprintf(`{metadata: {name: %s}, spec: {signerName: example.com/%[1]s, stubPKCS10Request: %q,
			podName: p, podUID: a, serviceAccountName: s, serviceAccountUID: b, nodeName: node, nodeUID: c}}`, signer, stub))
		return c.expect(code, "PATCH", requests+"/"+signer+"/status",
			`status: {conditions: [{type: Denied, status: "True", reason: Refused, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`,
			mergePatch, "Impersonate-User: ann")
	}
	deny(200, "mine")
	equal(t, "the cause", deny(422, "theirs").get("details.causes.0.field").Str, "spec.signerName")
}

func TestAttributesClassStaysWhileItIsNamed(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const classes, claims = "/apis/storage.k8s.io/v1/volumeattributesclasses", "/api/v1/namespaces/default/persistentvolumeclaims"
	c.expect(201, "POST", claims,
		"{metadata: {name: c}, spec: {volumeAttributesClassName: used, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	for _, name := range []string{"used", "unused"} {
		c.expect(201, "POST", classes, "{metadata: {name: "+name+"}, driverName: example.com, parameters: {a: b}}")
		c.expect(200, "DELETE", classes+"/"+name, "")
	}
	c.awaitGone(classes + "/unused") // which one worker takes up after the other
	c.expect(200, "GET", classes+"/used", "")
	c.expect(200, "DELETE", claims+"/c", "")
	c.awaitGone(classes + "/used")
}

func TestWhatAdmissionAddsIsBounded(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{MaxRequestBytes: 64 << 10})
	const core = "/api/v1/namespaces/default/"
	c.expect(201, "POST", core+"limitranges", "{metadata: {name: l}, spec: {limits: [{type: Container, default: {"+costlySeries(200, "example.com/r#: 1")+"}}]}}")
	got := c.expect(413, "POST", core+"pods", "{metadata: {name: p}, spec: {containers: ["+costlySeries(200, "{name: c#, image: i}")+"]}}")
	contains(t, got.get("message").Str, "the defaults of LimitRange l")

	c.expect(201, "POST", registrationPath+"/mutatingadmissionpolicies", `{metadata: {name: p}, spec: {reinvocationPolicy: Never,
		matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]},
		mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/x', value: object.data.map(k, object.data)}]"}}]}}`)
	c.expect(201, "POST", registrationPath+"/mutatingadmissionpolicybindings", "{metadata: {name: p}, spec: {policyName: p}}")
	got = c.expect(403, "POST", core+"configmaps", "{metadata: {name: c}, data: {"+costlySeries(200, "key#: value")+"}}")
	contains(t, got.get("message").Str, "the result of the expression is too large")
}
