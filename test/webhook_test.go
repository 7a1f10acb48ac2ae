package test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/api/auth"
)

// hooks is a webhook server. Each path has a function from the request of a review to the members of its response.
type hooks struct {
	*httptest.Server
	caBundle string

	mu   sync.Mutex
	seen []gjson.Result
}

type hookFunc func(request gjson.Result, in *http.Request) string

func startHooks(t *testing.T, byPath map[string]hookFunc, hosts ...string) *hooks {
	authority := must(auth.NewAuthority())(t)
	h := &hooks{caBundle: base64.StdEncoding.EncodeToString(authority.PEM)}
	h.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		review := gjson.ParseBytes(body)
		h.mu.Lock()
		h.seen = append(h.seen, review.Get("request"))
		h.mu.Unlock()
		answer := byPath[in.URL.Path]
		if answer == nil {
			http.NotFound(out, in)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(out, `{"apiVersion":%s,"kind":%s,"response":{"uid":%s,%s}}`,
			review.Get("apiVersion").Raw, review.Get("kind").Raw, review.Get("request.uid").Raw, answer(review.Get("request"), in))
	}))
	h.TLS = &tls.Config{Certificates: []tls.Certificate{must(must(authority.Serving(hosts))(t).TLS())(t)}}
	h.Config.ErrorLog = log.New(io.Discard, "", 0) // a handshake that is meant to fail
	h.StartTLS()
	t.Cleanup(func() {
		h.CloseClientConnections()
		h.Close()
	})
	return h
}

func (h *hooks) last() gjson.Result {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen[len(h.seen)-1]
}

func (h *hooks) at(path string) string {
	return fmt.Sprintf("clientConfig: {url: %q, caBundle: %s}", h.URL+path, h.caBundle)
}

func patching(operations string) string {
	return `"allowed":true,"patchType":"JSONPatch","patch":"` + base64.StdEncoding.EncodeToString([]byte(operations)) + `"`
}

func denying(gjson.Result, *http.Request) string { return `"allowed":false` }

// hanging answers only once its caller has given up.
func hanging(_ gjson.Result, in *http.Request) string {
	<-in.Context().Done()
	return `"allowed":true`
}

// register configures webhooks for the test's own group. Each is given by its members.
func (c *client) register(kind string, webhooks ...string) {
	c.t.Helper()
	for i, members := range webhooks {
		if !strings.Contains(members, "rules:") {
			members += fmt.Sprintf(`, rules: [{operations: ["*"], apiGroups: [%s], apiVersions: [v1], resources: ["*/*"]}]`, c.group())
		}
		webhooks[i] = fmt.Sprintf("{name: h%d.example.com, sideEffects: None, admissionReviewVersions: [v1], %s}", i, members)
	}
	path := registrationPath + "/" + kind + "webhookconfigurations"
	c.expect(201, "POST", path, fmt.Sprintf("{metadata: {name: %s}, webhooks: [%s]}", c.id, strings.Join(webhooks, ",")))
}

// once repeats a request until kube-apiserver has caught up with a configuration. Coracle must need no second try.
func (c *client) once(holds func(answer) bool, method, path, body string, headers ...string) (got answer) {
	c.t.Helper()
	eventually(c.t, method+" "+path+" shows the change", func() bool {
		got = c.do(method, path, body, headers...)
		if !holds(got) && c.name != "reference" {
			c.t.Fatalf("%s %s does not show the change at once: %s", method, path, got)
		}
		return holds(got)
	})
	return got
}

func refused(got answer) bool { return got.code >= 400 }

func TestMutatingWebhooks(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		note := func(mark string) hookFunc {
			return func(request gjson.Result, _ *http.Request) string {
				if !request.Get("object.spec").Exists() {
					return `"allowed":true`
				}
				return `"warnings":["from ` + mark + `"],` + patching(fmt.Sprintf(
					`[{"op":"add","path":"/spec/note","value":%q},{"op":"add","path":"/spec/pruned","value":1}]`, request.Get("object.spec.note").Str+mark))
			}
		}
		h := startHooks(t, map[string]hookFunc{"/a": note("a"), "/b": note("b"), "/c": note("c"), "/never": denying})
		c.register("mutating", h.at("/a")+", reinvocationPolicy: IfNeeded", h.at("/b"),
			h.at("/c")+", objectSelector: {matchLabels: {more: please}}",
			h.at("/never")+", namespaceSelector: {matchLabels: {other: namespace}}",
			h.at("/never")+`, matchConditions: [{name: m, expression: "request.name == 'refused'"}]`,
			h.at("/missing")+", failurePolicy: Ignore")
		tried := c.once(func(got answer) bool { return got.get("spec.note").Exists() }, "POST", widgets+"?dryRun=All", c.widget("w", "", ""))
		equal(t, "spec", tried.get("spec").Raw, `{"note":"aba"}`)
		equal(t, "warnings", strings.Join(tried.header.Values("Warning"), " "), `299 - "from a" 299 - "from b"`)
		equal(t, "the review", h.last().Get("[operation,name,dryRun,userInfo.username,kind.kind,resource.resource,options.kind,oldObject]").Raw,
			`["CREATE","w",true,"coracle-admin","Widget","widgets","CreateOptions",null]`)
		c.expect(404, "GET", widgets+"/w", "")

		equal(t, "with the label", c.expect(201, "POST", widgets, c.widget("w", `"labels":{"more":"please"}`, "")).get("spec.note").Str, "abca")
		equal(t, "a refusal", c.expect(400, "POST", widgets, c.widget("refused", "", "")).get("message").Str,
			`admission webhook "h4.example.com" denied the request without explanation`)
		c.expect(200, "PATCH", widgets+"/w/status", "status: {ready: true}", mergePatch)
		equal(t, "a status write", h.last().Get("[operation,subResource,oldObject.spec.note]").Raw, `["UPDATE","status","abca"]`)
		c.expect(200, "DELETE", widgets+"/w", "")
		equal(t, "a delete", h.last().Get("[operation,object,oldObject.metadata.name,options.kind]").Raw, `["DELETE",null,"w","DeleteOptions"]`)
	})
}

func TestValidatingWebhooks(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		h := startHooks(t, map[string]hookFunc{
			"/size": func(request gjson.Result, _ *http.Request) string {
				return fmt.Sprintf(`"allowed":%t,"status":{"code":403,"reason":"Forbidden","message":"too large"}`, request.Get("object.spec.size").Int() < 5)
			},
			"/slow": hanging, "/garbled": func(gjson.Result, *http.Request) string { return "nonsense" },
		})
		only := func(name string) string { return ", objectSelector: {matchLabels: {hook: " + name + "}}" }
		c.register("validating", h.at("/size"), h.at("/slow")+", timeoutSeconds: 1"+only("slow"), h.at("/garbled")+only("garbled"),
			h.at("/slow")+", timeoutSeconds: 1, failurePolicy: Ignore"+only("ignored"),
			fmt.Sprintf("clientConfig: {url: %q}", h.URL+"/size")+only("untrusted"),
			h.at("/size")+`, matchConditions: [{name: m, expression: "object.spec.missing == 1"}]`+only("broken"))
		got := c.once(refused, "POST", widgets+"?dryRun=All", c.widget("w", "", `"size":5`))
		equal(t, "the refusal", got.get("[code,reason,message]").Raw, `[403,"Forbidden","admission webhook \"h0.example.com\" denied the request: too large"]`)
		labelled := func(code int, name string) string {
			return c.expect(code, "POST", widgets, c.widget(name, `"labels":{"hook":"`+name+`"}`, "")).get("message").Str
		}
		contains(t, labelled(500, "slow"), `failed calling webhook "h1.example.com": failed to call webhook: Post "`+h.URL+`/slow?timeout=1s": `)
		contains(t, labelled(500, "garbled"), `failed calling webhook "h2.example.com"`)
		contains(t, labelled(500, "untrusted"), "certificate signed by unknown authority")
		contains(t, labelled(403, "broken"), "no such key: missing")
		labelled(201, "ignored")
	})
}

func TestWebhooksSeeBuiltinKindsInTheirOwnVersion(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		h := startHooks(t, map[string]hookFunc{"/": func(gjson.Result, *http.Request) string {
			return patching(`[{"op":"add","path":"/spec/targetCPUUtilizationPercentage","value":42}]`)
		}})
		c.register("mutating", h.at("/")+", namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+c.id+
			"}}, rules: [{operations: [CREATE], apiGroups: [autoscaling], apiVersions: [v1], resources: [horizontalpodautoscalers]}]")
		c.once(func(got answer) bool { return got.get("spec.metrics.0.resource.target.averageUtilization").Int() == 42 },
			"POST", "/apis/autoscaling/v2/namespaces/"+c.id+"/horizontalpodautoscalers?dryRun=All",
			"{metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}")
		equal(t, "versions", h.last().Get("[object.apiVersion,kind.version,requestKind.version]").Raw, `["autoscaling/v1","v1","v2"]`)
	})
}

func TestConversionWebhook(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		// v1 has feet, and v2 inches.
		h := startHooks(t, map[string]hookFunc{"/deny": denying, "/convert": func(request gjson.Result, _ *http.Request) string {
			var objects []map[string]any
			_ = json.Unmarshal([]byte(request.Get("objects").Raw), &objects)
			for _, obj := range objects {
				if obj["feet"] == 13.0 {
					return `"result":{"status":"Failure","message":"unlucky"}`
				}
				if feet, has := obj["feet"].(float64); has {
					obj["inches"] = feet * 12
					delete(obj, "feet")
				} else if inches, has := obj["inches"].(float64); has {
					obj["feet"] = inches / 12
					delete(obj, "inches")
				}
				obj["apiVersion"] = request.Get("desiredAPIVersion").Str
				if metadata, has := obj["metadata"].(map[string]any); has {
					metadata["finalizers"] = []string{"example.com/dropped"}
				}
			}
			data, _ := json.Marshal(objects)
			return `"result":{"status":"Success"},"convertedObjects":` + string(data)
		}})
		version := func(name, field string) string {
			return fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {%s: {type: integer}}}}}", name, name == "v1", field)
		}
		c.awaitServed(c.expect(201, "POST", crdsPath, fmt.Sprintf(`{metadata: {name: oars.%s}, spec: {group: %[1]s, scope: Namespaced, names: {plural: oars, kind: Oar},
			versions: [%s, %s], conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], %s}}}}`,
			c.group(), version("v1", "feet"), version("v2", "inches"), h.at("/convert"))).get("@this"))
		oars := func(version string) string {
			return "/apis/" + c.group() + "/" + version + "/namespaces/" + c.id + "/oars"
		}
		oar := func(version, name, field string) string {
			return fmt.Sprintf("{apiVersion: %s/%s, kind: Oar, metadata: {name: %s}, %s}", c.group(), version, name, field)
		}
		shown := func(obj gjson.Result) string { return obj.Get("{feet,inches,metadata.finalizers}").Raw }

		created := c.expect(201, "POST", oars("v2"), oar("v2", "a", "inches: 24"))
		equal(t, "created", shown(created.get("@this")), `{"inches":24}`)
		equal(t, "stored", shown(c.expect(200, "GET", oars("v1")+"/a", "").get("@this")), `{"feet":2}`)
		events := c.watch(oars("v2") + "?watch=1&resourceVersion=" + created.version())
		c.expect(409, "PATCH", oars("v1")+"/a?fieldManager=m", oar("v1", "a", "feet: 3"), applyPatch)
		c.expect(200, "PATCH", oars("v1")+"/a?fieldManager=m&force=true", oar("v1", "a", "feet: 3"), applyPatch)
		equal(t, "watched", shown(events.expect("MODIFIED a").Get("object")), `{"inches":36}`)
		equal(t, "listed", shown(c.expect(200, "GET", oars("v2"), "").get("items.0")), `{"inches":36}`)

		c.expect(201, "POST", oars("v1"), oar("v1", "b", "feet: 13"))
		contains(t, c.expect(500, "GET", oars("v2")+"/b", "").get("message").Str, "conversion webhook for "+c.group()+"/v1, Kind=Oar failed: unlucky")
		c.expect(200, "DELETE", oars("v1")+"/b", "")

		c.register("validating", h.at("/deny"))
		c.once(refused, "POST", oars("v2")+"?dryRun=All", oar("v2", "c", "inches: 12"))
		c.expect(200, "DELETE", registrationPath+"/validatingwebhookconfigurations/"+c.id, "")
		c.expect(200, "DELETE", crdsPath+"/oars."+c.group(), "")
		c.awaitGone(crdsPath + "/oars." + c.group())
	})
}

func TestWebhookServiceIsReachedByItsEndpointsOrByFlag(t *testing.T) {
	t.Parallel()
	h := startHooks(t, map[string]hookFunc{"/deny": denying}, "sliced.default.svc", "flagged.default.svc")
	_, c := ownServer(t, coracle.Config{WebhookAddresses: map[string]string{"default/flagged": h.Listener.Addr().String()}})
	widgets := c.widgets()
	hook := func(name string) string {
		return fmt.Sprintf("objectSelector: {matchLabels: {via: %s}}, clientConfig: {caBundle: %s, service: {namespace: default, name: %[1]s, path: /deny}}", name, h.caBundle)
	}
	c.register("validating", hook("sliced"), hook("flagged"))
	via := func(code int, name string) string {
		return c.expect(code, "POST", widgets, c.widget("w", `"labels":{"via":"`+name+`"}`, "")).get("message").Str
	}
	contains(t, via(400, "flagged"), "denied the request")
	contains(t, via(500, "sliced"), `service "sliced" not found`)
	c.expect(201, "POST", "/api/v1/namespaces/default/services", "{metadata: {name: sliced}, spec: {ports: [{name: https, port: 443}]}}")
	contains(t, via(500, "sliced"), `no endpoints available for service "sliced"`)
	// Only a slice of the type FQDN may have a loopback address.
	const slices = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
	c.expect(201, "POST", slices, fmt.Sprintf(`{metadata: {name: s, labels: {kubernetes.io/service-name: sliced}}, addressType: FQDN,
		ports: [{name: https, port: %d}], endpoints: [{addresses: [127.0.0.1], conditions: {ready: false}}]}`, h.Listener.Addr().(*net.TCPAddr).Port))
	contains(t, via(500, "sliced"), "no endpoints available")
	c.expect(200, "PATCH", slices+"/s", "endpoints: [{addresses: [127.0.0.1]}]", mergePatch)
	contains(t, via(400, "sliced"), "denied the request")
}

func TestStuckWebhookHoldsUpOnlyItsOwnRequests(t *testing.T) {
	t.Parallel()
	const inFlight = 8
	_, c := ownServer(t, coracle.Config{MaxInFlight: inFlight})
	widgets := c.widgets()
	entered, release := make(chan struct{}, inFlight), make(chan struct{})
	h := startHooks(t, map[string]hookFunc{"/": func(gjson.Result, *http.Request) string {
		entered <- struct{}{}
		<-release
		return `"allowed":true`
	}})
	c.register("validating", h.at("/")+", timeoutSeconds: 30, failurePolicy: Ignore")
	var stuck sync.WaitGroup
	for i := range inFlight / 4 {
		stuck.Go(func() {
			if got, err := c.try("POST", widgets, c.widget(fmt.Sprint("w", i), "", "")); err != nil || got.code != 201 {
				t.Errorf("a held create: %s, %v", got, err)
			}
		})
		<-entered
	}
	defer stuck.Wait()
	defer close(release)
	c.expect(429, "POST", widgets, c.widget("more", "", ""))
	c.grant(c.id, "ann", "cluster-admin")
	stuck.Go(func() {
		if got, err := c.try("POST", widgets, c.widget("anns", "", ""), "Impersonate-User: ann"); err != nil || got.code != 201 {
			t.Errorf("another user's create: %s, %v", got, err)
			entered <- struct{}{}
		}
	})
	<-entered
	c.expect(201, "POST", "/api/v1/namespaces/default/configmaps", "metadata: {name: free}")
	c.expect(200, "GET", widgets, "")
}
