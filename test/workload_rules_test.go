package test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

func autoscalersIn(version string) string {
	return "/apis/autoscaling/" + version + "/namespaces/default/horizontalpodautoscalers"
}

func TestAutoscalerWithTheEarlierAnnotationKeepsItsContent(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const (
		// The annotations of autoscaling/v1 have no way to say that a Pods metric has this type of target.
		metric = `{"type":"Pods","pods":{"metric":{"name":"m"},"target":{"type":"Value","averageValue":"3"}}}`
		asRead = `{metadata: {name: a, annotations: {coracle.dev/autoscaling-v2: '{"metrics":[` + metric + `],` +
			`"behavior":{"scaleDown":{"stabilizationWindowSeconds":%d,` +
			`"policies":[{"type":"Pods","value":1,"periodSeconds":5}]}},` +
			`"conditions":[{"type":%q,"status":"True"}]}'}},
			spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5}}`
	)
	v1, v2 := autoscalersIn("v1"), autoscalersIn("v2")
	expectStored := func(window int64, condition string) answer {
		t.Helper()
		stored := c.expect(http.StatusOK, "GET", v2+"/a", "")
		equal(t, "the window", stored.get("spec.behavior.scaleDown.stabilizationWindowSeconds").Int(), window)
		equal(t, "the condition", stored.get("status.conditions.0.type").Str, condition)
		equal(t, "the annotations", stored.get("metadata.annotations").Raw, "")
		return stored
	}
	c.expect(http.StatusCreated, "POST", v1, fmt.Sprintf(asRead, 60, "Created"))
	expectStored(60, "")
	c.expect(http.StatusOK, "PUT", v1+"/a/status", fmt.Sprintf(asRead, 61, "AbleToScale"))
	expectStored(60, "AbleToScale")
	c.expect(http.StatusOK, "PUT", v1+"/a", fmt.Sprintf(asRead, 62, "Updated"))
	equal(t, "the metrics", expectStored(62, "AbleToScale").get("spec.metrics").Raw, "["+metric+"]")
	c.expect(http.StatusUnprocessableEntity, "PUT", v1+"/a", fmt.Sprintf(asRead, -1, "Updated"))
}

func TestAutoscalerSurvivesARoundTripThroughV1(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	created := c.expect(http.StatusCreated, "POST", autoscalersIn("v2"), `{metadata: {name: a}, spec: {
		scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, minReplicas: 0, maxReplicas: 5,
		behavior: {scaleUp: {tolerance: 50m}},
		metrics: [
			{type: Object, object: {describedObject: {kind: Service, name: s}, metric: {name: m},
				target: {type: Value, value: 2}}},
			{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]}}`)
	path := autoscalersIn("v1") + "/a"
	c.expect(http.StatusOK, "PUT", path, string(c.expect(http.StatusOK, "GET", path, "").body))
	stored := c.expect(http.StatusOK, "GET", autoscalersIn("v2")+"/a", "")
	equal(t, "the spec", stored.get("spec").Raw, created.get("spec").Raw)
	equal(t, "the generation", stored.get("metadata.generation").Int(), 1)
}

func TestAutoscalerAnnotationsHaveTheLimitsOfARequest(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const prefix, tooLong = "autoscaling.alpha.kubernetes.io/", "a quantity is too long"
	for _, each := range []struct{ key, text, cause string }{
		{prefix + "metrics", `[{"type":"Pods","pods":{"metricName":"m","TARGETaverageVALUE":"1e-99999"}}]`, tooLong},
		{prefix + "behavior", `{"ScaleUp":{"Tolerance":1e99999}}`, tooLong},
		{"coracle.dev/autoscaling-v2", `{"behavior":{"scaleUp":{"tolerance":"1e99999"}}}`, tooLong},
		{prefix + "metrics", "[" + strings.Repeat("{},", 100_000) + "{}]", "may not be more than 262144 bytes"},
	} {
		refusal := c.expect(http.StatusUnprocessableEntity, "POST", autoscalersIn("v1"), fmt.Sprintf(
			`{metadata: {name: a, annotations: {%q: %q}},
			spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5}}`, each.key, each.text))
		contains(t, refusal.get(`details.causes.#(field=="metadata.annotations[`+each.key+`]").message`).Str, each.cause)
	}
}

// kube-apiserver is too old to show these rules, which follow the Kubernetes documentation.
func TestWorkloadRulesFollowTheRelease(t *testing.T) {
	t.Parallel()
	const (
		jobs      = "/apis/batch/v1/namespaces/default/jobs"
		sets      = "/apis/apps/v1/namespaces/default/statefulsets"
		resources = `{spec: {template: {spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]}}}}`
		placement = `{spec: {template: {spec: {nodeSelector: {disk: fast}}}}}`
	)
	for version, want := range map[string]struct {
		changeToIdleJob      int
		autoscalerGeneration int64
		maxUnavailable       string
	}{
		"1.35": {http.StatusUnprocessableEntity, 0, ""},
		"1.37": {http.StatusOK, 1, "1"},
	} {
		t.Run(version, func(t *testing.T) {
			_, c := ownServer(t, coracle.Config{KubernetesVersion: version})
			c.expect(http.StatusCreated, "POST", jobs, `{metadata: {name: j},
				spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`)
			c.expect(http.StatusOK, "PATCH", jobs+"/j/status", `{status: {active: 1, startTime: "2020-01-01T00:00:00Z",
				conditions: [{type: Suspended, status: "True"}]}}`, mergePatch)
			c.expect(http.StatusUnprocessableEntity, "PATCH", jobs+"/j", resources, mergePatch)
			c.expect(http.StatusUnprocessableEntity, "PATCH", jobs+"/j", placement, mergePatch)
			c.expect(http.StatusOK, "PATCH", jobs+"/j/status", `{status: {active: 0}}`, mergePatch)
			c.expect(want.changeToIdleJob, "PATCH", jobs+"/j", resources, mergePatch)
			c.expect(want.changeToIdleJob, "PATCH", jobs+"/j", placement, mergePatch)

			autoscaler := c.expect(http.StatusCreated, "POST", autoscalersIn("v2"), `{metadata: {name: a},
				spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5}}`)
			equal(t, "the generation", autoscaler.get("metadata.generation").Int(), want.autoscalerGeneration)

			set := c.expect(http.StatusCreated, "POST", sets, `{metadata: {name: s},
				spec: {selector: {matchLabels: {a: b}},
					template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`)
			equal(t, "maxUnavailable", set.get("spec.updateStrategy.rollingUpdate.maxUnavailable").Raw, want.maxUnavailable)
		})
	}
}

func TestTLSSecretIsCheckedUnlessItsKeyIsCostly(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	newKey := func() (ed25519.PrivateKey, []byte) {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		check(t, err)
		return key, must(x509.MarshalPKCS8PrivateKey(key))(t)
	}
	key, matching := newKey()
	_, another := newKey()
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)
	withPrimeOf := func(bits int) []byte {
		prime, three := new(big.Int).SetBit(big.NewInt(1), bits-1, 1), big.NewInt(3)
		return must(asn1.Marshal([]*big.Int{big.NewInt(0), prime, three, three, prime, three}))(t)
	}
	for name, each := range map[string]struct {
		key    []byte
		warned bool
	}{
		"matching":    {matching, false},
		"another":     {another, true},
		"false-prime": {withPrimeOf(4096), true},
		"large-prime": {withPrimeOf(4097), false},
	} {
		created := c.expect(http.StatusCreated, "POST", "/api/v1/namespaces/default/secrets", fmt.Sprintf(
			`{metadata: {name: %s}, type: kubernetes.io/tls, stringData: {tls.crt: %q, tls.key: %q}}`, name,
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: each.key})))
		equal(t, "a warning about "+name, created.header.Get("Warning") != "", each.warned)
	}
}
