package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/coracle/coracle"
)

// podsOfNewNamespace creates the test's namespace, and returns the path of its Pods.
func podsOfNewNamespace(c *client) string {
	c.createNamespace(c.id)
	return "/api/v1/namespaces/" + c.id + "/pods"
}

// podFaults returns the fields and reasons of a refusal, in order, and nothing for a success.
func podFaults(a answer) string {
	var faults []string
	for _, cause := range a.get("details.causes").Array() {
		faults = append(faults, cause.Get("field").Str+" "+strings.TrimPrefix(cause.Get("reason").Str, "FieldValue"))
	}
	if a.code >= http.StatusMultipleChoices && len(faults) == 0 {
		return a.String()
	}
	slices.Sort(faults)
	return strings.Join(faults, ", ")
}

func TestTheRowOfAnEndedPodIsMarkedCompleted(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		pods := podsOfNewNamespace(c)
		for phase, want := range map[string]string{
			"Running":   "",
			"Succeeded": `[{"type":"Completed","status":"True","reason":"Succeeded","message":"The pod has completed successfully."}]`,
			"Failed":    `[{"type":"Completed","status":"True","reason":"Failed","message":"The pod failed."}]`,
		} {
			name := strings.ToLower(phase)
			c.expect(201, "POST", pods, `{metadata: {name: `+name+`}, spec: {containers: [{name: c, image: i}]}}`)
			c.expect(200, "PUT", pods+"/"+name+"/status", `{metadata: {name: `+name+`}, status: {phase: `+phase+`}}`)
			table := c.expect(200, "GET", pods+"/"+name, "", acceptTable)
			equal(t, phase, table.get("rows.0.conditions").Raw, want)
		}
	})
}

func TestTheRarerFieldSelectorsOfPods(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		pods := podsOfNewNamespace(c)
		c.expect(201, "POST", pods, `{metadata: {name: a}, spec: {nodeName: node, containers: [{name: c, image: i}]}}`)
		c.expect(201, "POST", pods, `{metadata: {name: b}, spec: {hostNetwork: true, containers: [{name: c, image: i}]}}`)
		c.expect(200, "PUT", pods+"/a/status", `{metadata: {name: a}, status: {podIP: 10.1.0.1}}`)
		for selector, want := range map[string]string{
			"spec.host=node":         `["a"]`,
			"spec.hostNetwork=false": `["a"]`,
			"status.podIP=10.1.0.1":  `["a"]`,
			"status.podIPs=10.1.0.1": `[]`,
			"status.podIPs=":         `["a","b"]`,
		} {
			list := c.expect(200, "GET", pods+"?fieldSelector="+url.QueryEscape(selector), "")
			equal(t, selector, list.get("items.#.metadata.name").Raw, want)
		}
	})
}

// TestPodLevelRequestsDefaultToThePeakOfTheContainers holds Coracle's own sum to that of component-helpers.
func TestPodLevelRequestsDefaultToThePeakOfTheContainers(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	pods, random := podsOfNewNamespace(c), rand.New(rand.NewPCG(1, 2))
	cpu := func(milli int64) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(milli, resource.DecimalSI)}
	}
	container := func(name string) corev1.Container {
		requests := cpu(random.Int64N(900))
		return corev1.Container{Name: name, Image: "i", Resources: corev1.ResourceRequirements{Requests: requests}}
	}
	for range 50 {
		pod := &corev1.Pod{Spec: corev1.PodSpec{
			Containers: []corev1.Container{container("a"), container("b")},
			Resources:  &corev1.ResourceRequirements{Limits: cpu(9000)},
		}}
		pod.Name = "p"
		for i := range random.IntN(6) {
			init := container(fmt.Sprint("i", i))
			if random.IntN(3) == 0 {
				init.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, init)
		}
		body := string(must(json.Marshal(pod))(t))
		want := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
		got := c.expect(201, "POST", pods+"?dryRun=All", body).get("spec.resources.requests.cpu").Str
		equal(t, body, got, want.Cpu().String())
	}
}

// TestPodsWithVeryManyClashesGetTheFirstWarnings sends lists in which each pair of items deserves a warning.
// There are about fifty million such pairs.
func TestPodsWithVeryManyClashesGetTheFirstWarnings(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	pods := podsOfNewNamespace(c)
	many := func(item string) string { return strings.Repeat(item+",", 9999) + item }
	items := `{"name":"v","configMap":{"name":"m","items":[` + many(`{"key":"k","path":"p"}`) + `]}}`
	got := c.expect(201, "POST", pods+"?dryRun=All",
		`{"metadata":{"name":"p"},"spec":{"containers":[{"name":"c","image":"i"}],"volumes":[`+items+`]}}`)
	contains(t, got.header.Get("Warning"), `overlapping paths: \"p\" with \"p\"`)

	ports := many(`{"containerPort":80}`)
	got = c.expect(201, "POST", pods+"?dryRun=All",
		`{"metadata":{"name":"p"},"spec":{"containers":[{"name":"c","image":"i","ports":[`+ports+`]}]}}`)
	contains(t, got.header.Get("Warning"), "ports[1]: duplicate port definition with spec.containers[0].ports[0]")
}

func TestAnOverlongLabelIsNotCopiedWholeIntoSelectors(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	long := strings.Repeat("v", 100)
	got := c.expect(422, "POST", podsOfNewNamespace(c), `{metadata: {name: p, labels: {a: `+long+`}}, spec: {
		containers: [{name: c, image: i}], topologySpreadConstraints: [
			{maxSkew: 1, topologyKey: t, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [a]}]}}`)
	contains(t, got.get(`details.causes.#(field%"spec.*").message`).Str, `"`+long[:64]+`"`)
}

// TestPodFieldsThatTheReferenceLacks covers rules of Kubernetes 1.35 to 1.37, which come from the fields' documentation.
func TestPodFieldsThatTheReferenceLacks(t *testing.T) {
	t.Parallel()
	gates := map[string]bool{}
	for gate := range strings.FieldsSeq(`AtomicWriteVolumeUserFields EmptyDirVolumeMode EvictionRequestAPI GenericWorkload
		GRPCContainerProbeTLS H2CContainerProbe TaintTolerationComparisonOperators VolumeBindMountOptions`) {
		gates[gate] = true
	}
	_, c := ownServer(t, coracle.Config{FeatureGates: gates})
	pods := podsOfNewNamespace(c)
	for _, each := range []struct{ spec, container, want string }{
		{`tolerations: [{key: k, operator: Gt, value: "-5"}]`, "", ""},
		{`tolerations: [{key: k, operator: Lt, value: "05"}]`, "", "spec.tolerations[0].value Invalid"},
		{`volumes: [{name: v, emptyDir: {mode: 1023}}]`, "", ""},
		{`volumes: [{name: v, emptyDir: {mode: 1024}}]`, "", "spec.volumes[0].emptyDir.mode Invalid"},
		{`volumes: [{name: v, secret: {secretName: s, defaultUser: -1}}]`, "", "spec.volumes[0].secret.defaultUser Invalid"},
		{
			`volumes: [{name: v, projected: {sources: [{podCertificate:
				{signerName: a.b/c, keyType: ED25519, keyPath: k, userAnnotations: {plain: a}}}]}}]`, "",
			"spec.volumes[0].projected.sources[0].podCertificate.userAnnotations Invalid",
		},
		{`volumes: [{name: v}]`, `volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [noexec, nodev]}]`, ""},
		{
			`volumes: [{name: v, image: {reference: r}}]`, `volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [ro]}]`,
			"spec.containers[0].volumeMounts[0].bindMountOptions Forbidden, " +
				"spec.containers[0].volumeMounts[0].bindMountOptions[0] NotSupported",
		},
		{"", `startupProbe: {httpGet: {port: 80, protocol: HTTP2}}, livenessProbe: {grpc: {port: 80, mode: TLS}}`, ""},
		{
			"", `startupProbe: {httpGet: {port: 80, protocol: HTTP2, scheme: HTTPS}}`,
			"spec.containers[0].startupProbe.httpGet.protocol Invalid",
		},
		{"", `startupProbe: {grpc: {port: 80, mode: Other}}`, "spec.containers[0].startupProbe.grpc.mode NotSupported"},
		{"", `restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In}}]`, ""},
		{`schedulingGroup: {podGroupName: A}`, "", "spec.schedulingGroup.podGroupName Invalid"},
		{`evictionResponders: [{name: example.com/a, priority: 1000}]`, "", ""},
		{`evictionResponders: [{name: example.com/a, priority: 999}]`, "", "spec.evictionResponders[0].priority Invalid"},
		{`evictionResponders: [{name: a.k8s.io/a, priority: 1000}]`, "", "spec.evictionResponders[0].name Invalid"},
	} {
		body := fmt.Sprintf(`{metadata: {name: p}, spec: {containers: [{name: c, image: i, %s}], %s}}`,
			each.container, each.spec)
		equal(t, body, podFaults(c.do("POST", pods+"?dryRun=All", body)), each.want)
	}
}

func TestPodLevelResourcesCanBeResizedFromKubernetes136(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{"1.35": "[] Forbidden", "1.36": ""} {
		_, c := ownServer(t, coracle.Config{KubernetesVersion: version})
		pods := podsOfNewNamespace(c)
		const pod = `{metadata: {name: p}, spec: {resources: {requests: {cpu: %d}}, containers: [{name: c, image: i}]}}`
		c.expect(201, "POST", pods, fmt.Sprintf(pod, 1))
		resized := c.do("PUT", pods+"/p/resize", fmt.Sprintf(pod, 2))
		equal(t, version, podFaults(resized), want)
		if want == "" {
			equal(t, "the request", resized.get("spec.resources.requests.cpu").Str, "2")
		}
	}
}
