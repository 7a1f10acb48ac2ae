package test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestASuiteThatDownloadsItsAssetsGetsCoracleWithItsFlags(t *testing.T) {
	t.Setenv("PATH", pathWithKubectl(t))
	assets := t.TempDir()
	output, status := coracleCommand(t, "", "envtest", filepath.Join(assets, "1.35.1-"+runtime.GOOS+"-"+runtime.GOARCH))
	equal(t, output, status, 0)
	environment := &envtest.Environment{
		DownloadBinaryAssets: true, DownloadBinaryAssetsVersion: "v1.35.1", BinaryAssetsDirectory: assets,
		DownloadBinaryAssetsIndexURL: "none:", // so that it cannot download
	}
	environment.ControlPlane.GetAPIServer().Configure().
		Disable("disable-admission-plugins").
		Append("enable-admission-plugins", "DenyServiceExternalIPs", "ImagePolicyWebhook").
		Append("runtime-config", "batch/v1=false", "resource.k8s.io/v1beta2=true").
		Append("feature-gates", "ContainerStopSignals=true").
		Append("default-not-ready-toleration-seconds", "1").
		Append("v", "2")
	c := startEnvtest(t, environment)

	version := c.expect(200, "GET", "/version", "")
	equal(t, "the version", version.get("gitVersion").Str, "v1.35.1+coracle")
	contains(t, strings.Join(version.header["Warning"], "\n"),
		"--default-not-ready-toleration-seconds", "--enable-admission-plugins=ImagePolicyWebhook",
		"--runtime-config=resource.k8s.io/v1beta2=true")
	equal(t, "warnings, which the other flags do not get", len(version.header["Warning"]), 3)
	c.expect(404, "GET", "/apis/batch/v1/jobs", "")
	c.expect(403, "POST", defaultNamespace+"/services", "{metadata: {name: s}, spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}}")
	const pod = "{metadata: {name: p}, spec: {os: {name: linux}, containers: [{name: c, image: i, lifecycle: {stopSignal: SIGINT}}]}}"
	contains(t, c.expect(403, "POST", defaultNamespace+"/pods", pod).get("message").Str, `serviceaccount "default" not found`)
	c.expect(201, "POST", defaultNamespace+"/serviceaccounts", "metadata: {name: default}")
	equal(t, "the gated field", c.expect(201, "POST", defaultNamespace+"/pods", pod).get("spec.containers.0.lifecycle.stopSignal").Str, "SIGINT")
}

func TestAFolderThatNamesAMissingVersionGetsTheNearest(t *testing.T) {
	t.Setenv("PATH", pathWithKubectl(t))
	dir := filepath.Join(t.TempDir(), "1.31.0-"+runtime.GOOS+"-"+runtime.GOARCH)
	output, status := coracleCommand(t, "", "envtest", dir)
	equal(t, output, status, 0)
	contains(t, output, "names Kubernetes 1.31.0, which Coracle lacks; it will stand for 1.34")
	environment := &envtest.Environment{BinaryAssetsDirectory: dir}
	t.Setenv("KUBEBUILDER_ASSETS", dir)
	c := startEnvtest(t, environment)
	equal(t, "the minor version", c.expect(200, "GET", "/version", "").get("minor").Str, "34")
}

func TestCommandsTakeAKubernetesVersion(t *testing.T) {
	t.Parallel()
	output, _ := coracleCommand(t, "", "run", "--kubernetes-version", "1.34", "--", tool(t, "kubectl"), "get", "--raw", "/version")
	contains(t, output, `"minor": "34"`)
	const driver = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: d}, spec: {preventPodSchedulingIfMissing: true}}"
	for version, wanted := range map[string]string{"1.35": "spec.preventPodSchedulingIfMissing: unknown field", "1.37": "1 of 1 objects are valid"} {
		output, _ = coracleCommand(t, driver, "validate", "--kubernetes-version", version, "-")
		contains(t, output, wanted)
	}
	for _, command := range [][]string{{"envtest", t.TempDir()}, {"validate", "-"}, {"run", "true"}, {"serve", "--listen", "127.0.0.1:0"}} {
		output, status := coracleCommand(t, driver, append([]string{command[0], "--kubernetes-version=1.20"}, command[1:]...)...)
		contains(t, output, "use one from 1.34 to 1.37")
		equal(t, "the status of "+command[0], status, 1)
	}
}

func TestValidateJudgesByAdmission(t *testing.T) {
	t.Parallel()
	const documents = `
{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: host, namespace: strict}, spec: {hostPID: true, containers: [{name: c, image: i}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: sandboxed}, spec: {runtimeClassName: gvisor, containers: [{name: c, image: i}]}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: empty}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: mended}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: mend}
spec:
  reinvocationPolicy: Never
  matchConstraints: {resourceRules: [{apiGroups: [storage.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [storageclasses]}]}
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{provisioner: "p"}'}}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: mend}, spec: {policyName: mend}}
`
	output, _ := coracleCommand(t, documents, "validate", "-")
	contains(t, output, `(Pod "host")`, "violates PodSecurity", `(HorizontalPodAutoscaler "empty")`, "5 of 7 objects are valid")
}
