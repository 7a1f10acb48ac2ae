package test

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/api/auth"
)

// wireAnswer answers a review in HTTP. call counts the posts of this review, from 1.
type wireAnswer func(out http.ResponseWriter, in *http.Request, review gjson.Result, call int)

// wireHook is a webhook whose answer depends on the name of the object.
type wireHook struct {
	*hooks
	// posts has the paths that the reviews of each object came to. hooks.mu guards it.
	posts map[string][]string
}

func startWireHook(t *testing.T, byName func(name string) wireAnswer) *wireHook {
	authority := must(auth.NewAuthority())(t)
	h := &wireHook{hooks: &hooks{caBundle: base64.StdEncoding.EncodeToString(authority.PEM)}, posts: map[string][]string{}}
	h.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		review := gjson.ParseBytes(body)
		name := review.Get("[request.name,request.objects.0.metadata.name].0").Str
		h.mu.Lock()
		h.posts[name] = append(h.posts[name], in.URL.Path)
		call := len(h.posts[name])
		h.mu.Unlock()
		byName(name)(out, in, review, call)
	}))
	h.TLS = &tls.Config{Certificates: []tls.Certificate{must(must(authority.Serving(nil))(t).TLS())(t)}}
	h.StartTLS()
	t.Cleanup(h.Close)
	return h
}

func (h *wireHook) postsOf(name string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.posts[name])
}

// answeringWith writes a body in which TYPE stands for the review's own type, and UID for its uid.
func answeringWith(body string) wireAnswer {
	return func(out http.ResponseWriter, _ *http.Request, review gjson.Result, _ int) {
		_, _ = strings.NewReplacer(
			"TYPE", `"apiVersion":`+review.Get("apiVersion").Raw+`,"kind":`+review.Get("kind").Raw,
			"UID", `"uid":`+review.Get("request.uid").Raw,
		).WriteString(out, body)
	}
}

// failingWith answers the first posts of a review with a code, a body and headers, and consents to later ones.
func failingWith(posts, code int, body string, headers ...string) wireAnswer {
	return func(out http.ResponseWriter, in *http.Request, review gjson.Result, call int) {
		if call > posts {
			answeringWith(`{TYPE,"response":{UID,"allowed":true}}`)(out, in, review, call)
			return
		}
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			out.Header().Set(name, value)
		}
		out.WriteHeader(code)
		_, _ = io.WriteString(out, body)
	}
}

// protocolCase is an answer, and what each kind of webhook makes of it: a part of the error, or nothing for a success.
type protocolCase struct {
	answer                     wireAnswer
	mutating, validating, beta string
	// posts is how often the review has to be sent, if that is more than once.
	posts int
}

func protocolCases() map[string]protocolCase {
	const patch = `"patch":"W3sib3AiOiJhZGQiLCJwYXRoIjoiL3NwZWMvc2l6ZSIsInZhbHVlIjoxfV0="` // adds spec.size
	allowing := func(members string) wireAnswer {
		return answeringWith(`{TYPE,"response":{UID,"allowed":true` + members + `}}`)
	}
	always := func(answer wireAnswer, message string, posts int) protocolCase {
		return protocolCase{answer: answer, mutating: message, validating: message, beta: message, posts: posts}
	}
	const noPatch, noType = "validating webhook may not return response.patch", "validating webhook may not return response.patchType"
	return map[string]protocolCase{
		"plain":      {answer: allowing("")},
		"marked":     {answer: answeringWith("\uFEFF" + `{TYPE,"response":{UID,"allowed":true}}`)},
		"yaml":       {answer: answeringWith("---\n{TYPE, response: {UID, allowed: true}}")},
		"text":       always(answeringWith("ok"), "failed to call webhook", 1),
		"patch":      {answer: allowing(`,"patchType":"JSONPatch",` + patch), validating: noPatch},
		"only-type":  {answer: allowing(`,"patchType":"JSONPatch"`), mutating: "returned response.patchType but not response.patch", validating: noType},
		"only-patch": {answer: allowing("," + patch), mutating: "returned response.patch but not response.patchType", validating: noPatch},
		"empty-type": {answer: allowing(`,"patchType":"",` + patch), mutating: `invalid response.patchType of ""`, validating: noPatch},
		"other-type": {answer: allowing(`,"patchType":"Merge",` + patch), mutating: `unsupported patch type "Merge"`, validating: noPatch},
		"no-kind": {
			answer:   answeringWith(`{"response":{UID,"allowed":true}}`),
			mutating: "Kind=AdmissionReview, got /, Kind=", validating: "Kind=AdmissionReview, got /, Kind=",
		},
		"no-uid": {answer: answeringWith(`{"response":{"allowed":true}}`), mutating: "expected response.uid=", validating: "expected response.uid="},
		"v1": {
			answer: answeringWith(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{UID,"allowed":true}}`),
			beta:   "failed to call webhook",
		},
		"other-kind":  always(answeringWith(`{"apiVersion":"v1","kind":"Pod","response":{UID,"allowed":true}}`), "failed to call webhook", 1),
		"no-response": always(answeringWith(`{TYPE}`), "webhook response was absent", 1),
		"empty":       always(answeringWith(""), "0-length response with status code: 200", 1),
		"not-found":   always(failingWith(1, 404, "no such page"), "the server could not find the requested resource", 1),
		"broken":      always(failingWith(1, 500, "out of order"), `an error on the server ("out of order") has prevented the request`, 1),
		"status": always(failingWith(1, 403, `{"apiVersion":"v1","kind":"Status","status":"Failure","message":"not today"}`,
			"Content-Type: application/json"), "failed to call webhook: ", 1),
		"media-type":   always(failingWith(1, 200, "{}", "Content-Type: a/b/c"), "mime: ", 1),
		"busy":         always(failingWith(2, 429, "", "Retry-After: 0"), "", 3),
		"starting":     always(failingWith(1, 503, "", "Retry-After: 1"), "", 2),
		"always-busy":  always(failingWith(99, 429, "", "Retry-After: 0"), "too many requests", 11),
		"no-delay":     always(failingWith(1, 429, ""), "too many requests", 1),
		"not-a-reason": always(failingWith(1, 400, "", "Retry-After: 0"), "the server rejected our request", 1),
		"moved":        always(failingWith(1, 307, "", "Location: /elsewhere"), "", 2),
		"dropped": always(func(http.ResponseWriter, *http.Request, gjson.Result, int) { panic(http.ErrAbortHandler) },
			"failed to call webhook", 1),
	}
}

func TestAdmissionWebhookProtocol(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets, cases := c.widgets(), protocolCases()
		h := startWireHook(t, func(name string) wireAnswer {
			_, name, _ = strings.Cut(name, ".")
			return cases[name].answer
		})
		for _, kind := range []struct {
			name, configuration, version string
			want                         func(protocolCase) string
		}{
			{"mutating", "mutating", "v1", func(p protocolCase) string { return p.mutating }},
			{"validating", "validating", "v1", func(p protocolCase) string { return p.validating }},
			{"beta", "mutating", "v1beta1", func(p protocolCase) string { return p.beta }},
		} {
			c.expect(201, "POST", registrationPath+"/"+kind.configuration+"webhookconfigurations", fmt.Sprintf(
				`{metadata: {name: %s-%s}, webhooks: [{name: h.example.com, sideEffects: None, admissionReviewVersions: [%s], %s,
				objectSelector: {matchLabels: {hook: %[2]s}}, rules: [{operations: [CREATE], apiGroups: [%[5]s], apiVersions: [v1], resources: ["*"]}]}]}`,
				c.id, kind.name, kind.version, h.at("//a/./b/"), c.group()))
			widget := func(name string) string { return c.widget(name, `"labels":{"hook":"`+kind.name+`"}`, "") }
			c.once(refused, "POST", widgets+"?dryRun=All", widget("first.empty"))
			for _, name := range slices.Sorted(maps.Keys(cases)) {
				// This leaves an idle connection, on which Go's client would repeat a request that it took for idempotent.
				c.expect(201, "POST", widgets+"?dryRun=All", widget("warm.plain"))
				object, want := kind.name+"."+name, kind.want(cases[name])
				got := c.do("POST", widgets, widget(object))
				if (want == "" && got.code != 201) || (want != "" && (got.code != 500 || !strings.Contains(got.get("message").Str, want))) {
					t.Errorf("%s: want the error %q, got %s", object, want, got)
				}
				equal(t, "posts of "+object, len(h.postsOf(object)), max(cases[name].posts, 1))
			}
			equal(t, "the path", h.postsOf(kind.name + ".plain")[0], "/a/b")
		}
	})
}

func TestWebhookIsNotFollowedToAnotherServer(t *testing.T) {
	t.Parallel()
	c := must(shared.coracle())(t).client(t)
	widgets := c.widgets()
	other := startWireHook(t, func(string) wireAnswer { return failingWith(0, 0, "") })
	h := startWireHook(t, func(string) wireAnswer { return failingWith(1, 307, "", "Location: "+other.URL) })
	c.register("validating", h.at("/"))
	contains(t, c.expect(500, "POST", widgets, c.widget("w", "", "")).get("message").Str, "a redirect to another server is not followed")
}

func TestConversionWebhookProtocol(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		converting := func(typeMeta string) wireAnswer {
			return func(out http.ResponseWriter, in *http.Request, review gjson.Result, call int) {
				object := strings.Replace(review.Get("request.objects.0").Raw,
					`"apiVersion":`+review.Get("request.objects.0.apiVersion").Raw, `"apiVersion":`+review.Get("request.desiredAPIVersion").Raw, 1)
				answeringWith(`{`+typeMeta+`"response":{UID,"result":{"status":"Success"},"convertedObjects":[`+object+`]}}`)(out, in, review, call)
			}
		}
		// mu guards the answer that the webhook gives.
		var mu sync.Mutex
		answer := converting("TYPE,")
		h := startWireHook(t, func(string) wireAnswer {
			mu.Lock()
			defer mu.Unlock()
			return answer
		})
		const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}"
		c.awaitServed(c.expect(201, "POST", crdsPath, fmt.Sprintf(`{metadata: {name: oars.%s}, spec: {group: %[1]s, scope: Namespaced,
			names: {plural: oars, kind: Oar}, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], %s}},
			versions: [`+version+`, `+version+`]}}`, c.group(), h.at("/convert/"), "v1", true, "v2", false)).get("@this"))
		create := func(code int, name string, with wireAnswer) string {
			mu.Lock()
			answer = with
			mu.Unlock()
			return c.expect(code, "POST", "/apis/"+c.group()+"/v2/namespaces/"+c.id+"/oars?dryRun=All",
				fmt.Sprintf("{apiVersion: %s/v2, kind: Oar, metadata: {name: %s}}", c.group(), name)).get("message").Str
		}
		create(201, "plain", converting("TYPE,"))
		equal(t, "the path", h.postsOf("plain")[0], "/convert")
		contains(t, create(500, "no-kind", converting("")), "expected webhook response of apiextensions.k8s.io/v1, Kind=ConversionReview, got /, Kind=")
		create(500, "beta", converting(`"apiVersion":"apiextensions.k8s.io/v1beta1","kind":"ConversionReview",`))
		create(201, "busy", func(out http.ResponseWriter, in *http.Request, review gjson.Result, call int) {
			if call == 1 {
				failingWith(1, 429, "", "Retry-After: 0")(out, in, review, call)
				return
			}
			converting("TYPE,")(out, in, review, call)
		})
		c.expect(200, "DELETE", crdsPath+"/oars."+c.group(), "")
	})
}
