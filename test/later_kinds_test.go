package test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coracle/coracle"
)

// These tests hold the kinds and fields that kube-apiserver lacks, or has in another form, to their documentation.

// expectBlamed requires an answer to blame exactly the given fields. With none, it requires a success.
func expectBlamed(t *testing.T, what string, got answer, fields ...string) {
	t.Helper()
	var blamed []string
	for _, field := range got.get("details.causes.#.field").Array() {
		blamed = append(blamed, field.Str)
	}
	slices.Sort(blamed)
	if !slices.Equal(slices.Compact(blamed), slices.Sorted(slices.Values(fields))) || (got.code < 300) != (len(fields) == 0) {
		t.Errorf("%s: got %s; want it to blame %v", what, got, fields)
	}
}

// trueConditions returns the YAML of a status's list of conditions, which are all true.
func trueConditions(types ...string) string {
	var conditions []string
	for _, each := range types {
		conditions = append(conditions, `{type: `+each+`, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}`)
	}
	return "conditions: [" + strings.Join(conditions, ", ") + "]"
}

const podCertificateRequests = "/apis/certificates.k8s.io/v1/namespaces/default/podcertificaterequests"

// podCertificateRequest returns a valid request for a new key on a curve, and that key.
func podCertificateRequest(t *testing.T, curve elliptic.Curve) (string, *ecdsa.PrivateKey) {
	key := must(ecdsa.GenerateKey(curve, rand.Reader))(t)
	stub := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key))(t)
	return `{metadata: {name: r}, spec: {signerName: example.com/s, podName: p, podUID: u1, serviceAccountName: a,
  serviceAccountUID: u2, nodeName: n1, nodeUID: u3, stubPKCS10Request: "` + base64.StdEncoding.EncodeToString(stub) + `"}}`, key
}

func TestPodCertificateRequestSpec(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	sound, _ := podCertificateRequest(t, elliptic.P256())
	for _, mistake := range []struct{ old, new, field string }{
		{"example.com/s", "s", "signerName"},
		{"podName: p", "podName: P", "podName"},
		{"u1", `""`, "podUID"},
		{"serviceAccountName: a", `serviceAccountName: ""`, "serviceAccountName"},
		{"nodeUID: u3", "nodeUID: " + strings.Repeat("u", 129), "nodeUID"},
		{"spec: {", "spec: {maxExpirationSeconds: 3599, ", "maxExpirationSeconds"},
		{"spec: {", "spec: {maxExpirationSeconds: 7862401, ", "maxExpirationSeconds"},
		{"example.com/s", "kubernetes.io/s, maxExpirationSeconds: 86401", "maxExpirationSeconds"},
		{`Request: "`, `Request: "AAAA`, "stubPKCS10Request"},
		{"spec: {", "spec: {unverifiedUserAnnotations: {plain: a}, ", "unverifiedUserAnnotations"},
	} {
		got := c.do("POST", podCertificateRequests, strings.Replace(sound, mistake.old, mistake.new, 1))
		expectBlamed(t, mistake.new, got, "spec."+mistake.field)
	}
	weak, _ := podCertificateRequest(t, elliptic.P224())
	expectBlamed(t, "a weak key", c.do("POST", podCertificateRequests, weak), "spec.stubPKCS10Request")

	equal(t, "the lifetime", c.expect(201, "POST", podCertificateRequests, sound).get("spec.maxExpirationSeconds").Int(), 86400)
	expectBlamed(t, "another Pod", c.do("PATCH", podCertificateRequests+"/r", "spec: {podName: q}", mergePatch), "spec")
	for selector, want := range map[string]int64{"spec.podName=p,spec.nodeName=n1": 1, "spec.signerName=example.com/t": 0} {
		equal(t, selector, c.expect(200, "GET", podCertificateRequests+"?fieldSelector="+selector, "").get("items.#").Int(), want)
	}
}

func TestPodCertificateRequestStatus(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	request, key := podCertificateRequest(t, elliptic.P256())
	_, otherKey := podCertificateRequest(t, elliptic.P256())
	c.expect(201, "POST", podCertificateRequests, request)
	const status = podCertificateRequests + "/r/status"
	now := time.Now().UTC()
	issued := func(key *ecdsa.PrivateKey, start time.Time, lifetime, refresh time.Duration) string {
		leaf := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: start, NotAfter: start.Add(lifetime)}
		der := must(x509.CreateCertificate(rand.Reader, leaf, leaf, key.Public(), key))(t)
		return fmt.Sprintf("%s, certificateChain: %q, notBefore: %q, notAfter: %q, beginRefreshAt: %q",
			trueConditions("Issued"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
			start.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339), start.Add(refresh).Format(time.RFC3339))
	}
	sound := issued(key, now, 2*time.Hour, time.Hour)
	for what, mistake := range map[string]struct{ status, field string }{
		"two outcomes":          {trueConditions("Denied", "Failed"), "status.conditions.[1].type"},
		"a false outcome":       {strings.Replace(trueConditions("Denied"), "True", "False", 1), "status.conditions.[0].status"},
		"no outcome":            {"certificateChain: a", "status"},
		"a denial with a chain": {trueConditions("Denied") + ", certificateChain: a", "status"},
		"no chain":              {trueConditions("Issued"), "status.certificateChain"},
		"another key":           {issued(otherKey, now, 2*time.Hour, time.Hour), "status.certificateChain"},
		"too short a life":      {issued(key, now, 59*time.Minute, 30*time.Minute), "status.certificateChain"},
		"too long a life":       {issued(key, now, 25*time.Hour, time.Hour), "status.certificateChain"},
		"a late start":          {issued(key, now.Add(time.Hour), 2*time.Hour, time.Hour), "status.notBefore"},
		"an early refresh":      {issued(key, now, 2*time.Hour, time.Minute), "status.beginRefreshAt"},
		"a late refresh":        {issued(key, now, 2*time.Hour, 119*time.Minute), "status.beginRefreshAt"},
		"another end":           {strings.Replace(sound, `notAfter: "2`, `notAfter: "3`, 1), "status.notAfter"},
	} {
		expectBlamed(t, what, c.do("PATCH", status, "status: {"+mistake.status+"}", mergePatch), mistake.field)
	}
	c.expect(200, "PATCH", status, "status: {"+sound+"}", mergePatch)
	expectBlamed(t, "a later denial", c.do("PATCH", status, "status: {"+trueConditions("Denied")+"}", mergePatch), "status")
	table := c.expect(200, "GET", podCertificateRequests, "", acceptTable)
	contains(t, table.get("rows.0.cells").Raw, `"r","p","a","n1","example.com/s","Issued"`)
}

func TestStorageVersionMigrationEndsOnce(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const migrations = "/apis/storagemigration.k8s.io/v1/storageversionmigrations"
	expectBlamed(t, "no resource", c.do("POST", migrations, "{metadata: {name: m}, spec: {resource: {group: A}}}"),
		"spec.resource.group", "spec.resource.resource")
	c.expect(201, "POST", migrations, "{metadata: {name: m}, spec: {resource: {group: apps, resource: deployments}}}")
	expectBlamed(t, "another resource", c.do("PATCH", migrations+"/m", "spec: {resource: {resource: a}}", mergePatch), "spec")
	for _, step := range []struct {
		status string
		blamed []string
	}{
		{"resourceVersion: a", []string{"status.resourceVersion"}},
		{`resourceVersion: "7", ` + trueConditions("Running"), nil},
		{`resourceVersion: "8"`, []string{"status.resourceVersion"}},
		{trueConditions("Running", "Succeeded"), []string{"status.conditions"}},
		{trueConditions("Succeeded"), nil},
		{trueConditions("Failed"), []string{"status.conditions"}},
	} {
		expectBlamed(t, step.status, c.do("PATCH", migrations+"/m/status", "status: {"+step.status+"}", mergePatch), step.blamed...)
	}
}

func TestDeviceTaintRuleDatesItsEffect(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const rules, longAgo = "/apis/resource.k8s.io/v1/devicetaintrules", "2020-01-01T00:00:00Z"
	c.expect(201, "POST", rules, `{metadata: {name: r}, spec: {taint: {key: a, effect: None, timeAdded: "`+longAgo+`"}}}`)
	rekeyed := c.expect(200, "PATCH", rules+"/r", "spec: {taint: {key: b}}", mergePatch)
	equal(t, "the time with a new key", rekeyed.get("spec.taint.timeAdded").Str, longAgo)
	changed := c.expect(200, "PATCH", rules+"/r", "spec: {taint: {effect: NoExecute}}", mergePatch)
	equal(t, "a new effect has a later time", changed.get("spec.taint.timeAdded").Str > longAgo, true)
	equal(t, "the generation", changed.get("metadata.generation").Int(), 3)

	nine := strings.Fields("A B C D E F G H I")
	c.expect(200, "PATCH", rules+"/r/status", "status: {"+trueConditions(nine[:8]...)+"}", mergePatch)
	expectBlamed(t, "nine conditions", c.do("PATCH", rules+"/r/status", "status: {"+trueConditions(nine...)+"}", mergePatch),
		"status.conditions")
}

func TestDeviceRulesOfLaterVersions(t *testing.T) {
	t.Parallel()
	gates := map[string]bool{}
	for _, gate := range strings.Fields(`DRADerivedAttributes DRAListTypeAttributes DRANodeAllocatableResources
		DRAOptionalNodeOperations DRAPartitionableDevicesType`) {
		gates[gate] = true
	}
	_, c := ownServer(t, coracle.Config{FeatureGates: gates})
	numbered := func(count int, item string) string { return "[" + costlySeries(count, item) + "]" }
	const tainted = "{name: d#, taints: [{key: a, effect: None}]}"
	const partitions = `partitionTypeAttribute: a.com/size, devices: [
  {name: a, attributes: {size: {string: half}}, consumesCounters: [{counterSet: s, counters: {c: {value: 1}}}]},
  {name: b, attributes: {%s: {string: half}}, consumesCounters: [{counterSet: t, counters: {c: {value: %d}}}]}]`
	const mapped = "devices: [{name: a, capacity: {cores: {value: 1}}, nodeAllocatableResources: %s}]"
	const allocatable = "spec.devices[0].nodeAllocatableResources"
	for spec, blamed := range map[string][]string{
		"devices: " + numbered(64, tainted): nil,
		"devices: " + numbered(65, tainted): {"spec.devices"},

		"devices: [{name: a, taints: " + numbered(16, "{key: k#, effect: None}") + "}]": nil,
		"devices: [{name: a, taints: " + numbered(17, "{key: k#, effect: None}") + "}]": {"spec.devices[0].taints"},

		"sharedCounters: " + numbered(9, "{name: s#, counters: {c: {value: 1}}}"):      {"spec.sharedCounters"},
		"sharedCounters: [{name: s, counters: {c: {value: 1}}}], devices: [{name: a}]": {"spec"},

		"devices: [{name: a, attributes: {a: {ints: " + numbered(48, "#") + "}}}]": nil,
		"devices: [{name: a, attributes: {a: {ints: " + numbered(49, "#") + "}}}]": {"spec.devices[0]"},
		"devices: [{name: a, attributes: {a: {versions: [1.0.0, v1]}}}]":           {"spec.devices[0].attributes[a].versions[1]"},

		"skipNodeOperations: [NodePrepareResources, NodeUnprepareResources]": nil,
		"skipNodeOperations: [NodePrepareResources]":                         {"spec.skipNodeOperations"},

		fmt.Sprintf(partitions, "a.com/size", 1): nil,
		fmt.Sprintf(partitions, "size", 2):       {"spec.devices[1].consumesCounters"},
		fmt.Sprintf(partitions, "other", 1):      {"spec.devices[1].attributes"},

		fmt.Sprintf(mapped, "{cpu: {mapping: {capacityKey: cores, capacityMultiplier: 2}}}"): nil,
		fmt.Sprintf(mapped, "{cpu: {mapping: {capacityKey: other, capacityMultiplier: 2}}}"): {allocatable + "[cpu].mapping.capacityKey"},
		fmt.Sprintf(mapped, "{cpu: {}}"):                          {allocatable + "[cpu]"},
		fmt.Sprintf(mapped, "{a.com/b: {overhead: {perPod: 1}}}"): {allocatable + "[a.com/b]"},
	} {
		slice := "{metadata: {name: s}, spec: {driver: a.com, pool: {name: p, resourceSliceCount: 1}, allNodes: true, " + spec + "}}"
		expectBlamed(t, spec, c.do("POST", "/apis/resource.k8s.io/v1/resourceslices?dryRun=All", slice), blamed...)
	}

	const derived = "spec.devices.requests[0].exactly.derivedAttributes[0]"
	for attribute, blamed := range map[string][]string{
		"name: derived/a, expression: device.driver":     nil,
		"name: derived/b, expression: device.driver":     {derived + ".name"},
		"name: derived/a, expression: device.attributes": {derived + ".expression"},
	} {
		claim := `{metadata: {name: c}, spec: {devices: {constraints: [{matchAttribute: derived/a}],
  requests: [{name: a, exactly: {deviceClassName: gpu, derivedAttributes: [{` + attribute + `}]}}]}}}`
		expectBlamed(t, attribute, c.do("POST", "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims?dryRun=All", claim), blamed...)
	}
}

func TestSigningRequestHasABoundedKey(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	// The standard library makes no request whose signature it cannot verify, so this one is built from its ASN.1 parts.
	key := &rsa.PublicKey{N: new(big.Int).SetBit(big.NewInt(1), 1<<20, 1), E: 65537}
	type content struct {
		Version    int
		Subject    pkix.RDNSequence
		Key        asn1.RawValue
		Attributes []asn1.RawValue `asn1:"tag:0"`
	}
	der := must(asn1.Marshal(struct {
		Content   content
		Algorithm pkix.AlgorithmIdentifier
		Signature asn1.BitString
	}{
		Content:   content{Key: asn1.RawValue{FullBytes: must(x509.MarshalPKIXPublicKey(key))(t)}},
		Algorithm: pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 11}},
	}))(t)
	request := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	refusal := c.expect(422, "POST", "/apis/certificates.k8s.io/v1/certificatesigningrequests",
		"{metadata: {name: r}, spec: {signerName: a.com/b, usages: [any], request: "+request+"}}")
	contains(t, refusal.get("message").Str, "limit is 16384")
}

func TestUndoGivesBackAnIssuedCertificate(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	encoded := func(label string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
	}
	leaf := &x509.Certificate{SerialNumber: big.NewInt(1)}
	request := encoded("CERTIFICATE REQUEST", must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key))(t))
	certificate := encoded("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, leaf, leaf, key.Public(), key))(t))
	const requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	c.expect(201, "POST", requests, "{metadata: {name: r}, spec: {signerName: a.com/b, usages: [any], request: "+request+"}}")
	c.expect(200, "PATCH", requests+"/r/approval", "status: {"+trueConditions("Approved")+"}", mergePatch)
	issued := c.expect(200, "PATCH", requests+"/r/status", "status: {certificate: "+certificate+"}", mergePatch)
	c.expect(200, "DELETE", requests+"/r", "")

	const undo = "/coracle/v1/certificatesigningrequests.certificates.k8s.io/r/undo"
	undone := c.expect(200, "POST", undo+"?latest="+c.expect(200, "GET", undo, "").get("latest").Raw, "")
	equal(t, "the note", undone.get("notes.0").Str, "")
	equal(t, "the status", c.expect(200, "GET", requests+"/r", "").get("status").Raw, issued.get("status").Raw)
}

func TestAdmissionRulesFollowTheVersion(t *testing.T) {
	t.Parallel()
	const policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
	const policy = `{metadata: {name: a.static.k8s.io}, spec: {validations: [{expression: "[2, 1].sort() == [1, 2]"}],
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [a], apiVersions: [v1], resources: [a]}]}}}`
	for version, blamed := range map[string][]string{
		"1.34": {"spec.validations[0].expression"},
		"1.35": nil,
		"1.37": {"metadata.name"},
	} {
		_, c := ownServer(t, coracle.Config{KubernetesVersion: version})
		expectBlamed(t, version, c.do("POST", policies, policy), blamed...)
	}
}

func TestSlicesAreSelectedByPoolSince137(t *testing.T) {
	t.Parallel()
	const resourceSlices = "/apis/resource.k8s.io/v1/resourceslices"
	_, c := ownServer(t, coracle.Config{})
	for _, pool := range []string{"a", "b"} {
		c.expect(201, "POST", resourceSlices,
			"{metadata: {name: "+pool+"}, spec: {driver: a.com, allNodes: true, pool: {name: "+pool+", resourceSliceCount: 1}}}")
	}
	const inPool = resourceSlices + "?fieldSelector=spec.pool.name=b"
	equal(t, "the slices", c.expect(200, "GET", inPool, "").get("items.#.metadata.name").Raw, `["b"]`)
	_, c = ownServer(t, coracle.Config{KubernetesVersion: "1.36"})
	c.expect(400, "GET", inPool, "")
}

func TestServiceAccountsMayReadTrustBundles(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const bundles, robot = "/apis/certificates.k8s.io/v1/clustertrustbundles", "Impersonate-User: system:serviceaccount:default:robot"
	c.expect(200, "GET", bundles+"?fieldSelector=spec.signerName=a.com/b", "", robot)
	c.expect(403, "DELETE", bundles, "", robot)
	c.expect(403, "GET", bundles, "", "Impersonate-User: ann")
}
