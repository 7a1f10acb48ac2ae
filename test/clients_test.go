package test

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

func TestKubectlWorksWithCustomResources(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		own := func(file string) string {
			return strings.ReplaceAll(string(must(os.ReadFile(quickstart(t)+"/"+file))(t)), "example.coracle.dev", c.group())
		}
		pipe := func(stdin string, args ...string) string {
			output, _ := c.run(stdin, "kubectl", append(args, "-n", c.id, "-f", "-")...)
			return output
		}
		boats := "boats." + c.group()
		c.kubectl("create", "namespace", c.id)
		contains(t, pipe(own("crd.yaml"), "apply"), "created")
		c.kubectl("wait", "--for=condition=Established", "crd/"+boats)
		c.awaitServed(c.expect(200, "GET", crdsPath+"/"+boats, "").get("@this"))
		contains(t, pipe(own("crd.yaml"), "apply"), "unchanged")
		contains(t, pipe(strings.Replace(own("crd.yaml"), "[bt]", "[bt, bts]", 1), "apply"), "configured")
		eventually(t, "the kind is in OpenAPI", func() bool {
			output, _ := c.run("", "kubectl", "explain", "boats.spec.hull", "--api-version", c.group()+"/v1")
			return strings.Contains(output, "What the hull is made of.")
		})

		contains(t, pipe(own("boats.yaml"), "apply"), "teifi created", "severn created")
		roomier := strings.Replace(own("boats.yaml"), "seats: 2", "seats: 3", 1)
		contains(t, pipe(roomier, "diff"), "-  seats: 2", "+  seats: 3")
		contains(t, pipe(roomier, "apply", "--server-side"), "severn serverside-applied")
		contains(t, pipe(strings.Replace(roomier, "seats: 3", "sails: 3", 1), "apply"), `unknown field "spec.sails"`)
		contains(t, pipe(strings.Replace(roomier, "crew:", "crew:\n    - role: cook", 1), "apply"), "the crew needs more seats")
		contains(t, strings.Join(strings.Fields(c.kubectl("get", boats, "-n", c.id, "--chunk-size=1")), " "), "NAME HULL SEATS AGE severn canvas 3", "teifi willow 1")
		contains(t, pipe(c.kubectl("get", boats, "-n", c.id, "-o", "yaml"), "apply"), "severn configured")
		c.kubectl("patch", boats, "teifi", "-n", c.id, "--subresource=status", "--type=merge", "-p", `{"status":{"afloat":true}}`)
		c.kubectl("wait", boats+"/teifi", "-n", c.id, "--for=jsonpath={.status.afloat}=true")
		contains(t, c.kubectl("describe", boats, "teifi", "-n", c.id), "Afloat:")
		contains(t, c.kubectl("explain", "namespace.spec.finalizers"), "Finalizers is an opaque list")
		contains(t, c.kubectl("api-resources", "--api-group=apiextensions.k8s.io"), "crd,crds")
		contains(t, c.kubectl("delete", boats, "--all", "-n", c.id), "severn", "teifi")
		contains(t, pipe(own("crd.yaml"), "delete"), "deleted")
	})
}

// Lists share what they have encoded, so one form must never stand in for another, nor for a later state.
func TestEachFormOfAListShowsTheCurrentObjects(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		path := "/api/v1/namespaces/" + c.id + "/secrets"
		for _, name := range []string{"a", "b"} {
			c.expect(201, "POST", path, "{metadata: {name: "+name+"}, stringData: {key: value}}")
		}
		config := rest.CopyConfig(c.config)
		config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
		whole := must(corev1client.NewForConfig(config))(t).Secrets(c.id)
		partial := must(metadata.NewForConfig(c.config))(t).Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(c.id)
		for _, label := range []string{"first", "first", "second"} {
			c.expect(200, "PATCH", path+"/b", "metadata: {labels: {round: "+label+"}}", mergePatch)
			equal(t, "metadata in protobuf", must(partial.List(t.Context(), metav1.ListOptions{}))(t).Items[1].Labels["round"], label)
			secret := must(whole.List(t.Context(), metav1.ListOptions{}))(t).Items[1]
			equal(t, "protobuf", secret.Labels["round"]+string(secret.Data["key"]), label+"value")
			for _, version := range []string{"v1", "v1beta1"} {
				item := c.expect(200, "GET", path, "", "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v="+version).get("items.1")
				equal(t, "metadata in JSON", item.Get("[apiVersion,metadata.labels.round,data]").Raw, `["meta.k8s.io/`+version+`","`+label+`"]`)
			}
			equal(t, "JSON", c.expect(200, "GET", path, "").get("items.1.[metadata.labels.round,data.key]").Raw, `["`+label+`","dmFsdWU="]`)
		}
	})
}

func TestProtobufClients(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		config := rest.CopyConfig(c.config)
		config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
		namespaces := must(corev1client.NewForConfig(config))(t).Namespaces()
		own := metav1.ListOptions{FieldSelector: "metadata.name=" + c.id}
		events := must(namespaces.Watch(t.Context(), own))(t)
		defer events.Stop()

		created := must(namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.id}}, metav1.CreateOptions{}))(t)
		equal(t, "phase", created.Status.Phase, corev1.NamespaceActive)
		event := <-events.ResultChan()
		equal(t, "event", event.Type, watch.Added)
		equal(t, "its object", event.Object.(*corev1.Namespace).UID, created.UID)
		equal(t, "listed", must(namespaces.List(t.Context(), own))(t).Items[0].UID, created.UID)
		err := namespaces.Delete(t.Context(), c.id, *metav1.NewPreconditionDeleteOptions("other"))
		equal(t, "a wrong precondition is a conflict", apierrors.IsConflict(err), true)
		equal(t, "a damaged body", must(c.try("POST", "/api/v1/namespaces", "k8s\x00\xff\xff", "Content-Type: "+runtime.ContentTypeProtobuf))(t).code, 400)

		c.awaitServed(c.expect(201, "POST", crdsPath, c.widgetsCRD()).get("@this"))
		c.expect(201, "POST", "/apis/"+c.group()+"/v1/namespaces/"+c.id+"/widgets", c.widget("a", "", ""))
		partial := must(metadata.NewForConfig(c.config))(t).Resource(schema.GroupVersionResource{Group: c.group(), Version: "v1", Resource: "widgets"})
		equal(t, "metadata list", must(partial.List(t.Context(), metav1.ListOptions{}))(t).Items[0].Name, "a")
		equal(t, "metadata", must(partial.Namespace(c.id).Get(t.Context(), "a", metav1.GetOptions{}))(t).Generation, 1)

		document := must(must(discovery.NewDiscoveryClientForConfig(c.config))(t).OpenAPISchema())(t)
		equal(t, "OpenAPI v2", document.GetSwagger(), "2.0")
	})
}
