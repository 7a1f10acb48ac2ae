package httpapi

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// FuzzRequestPath holds the parser to upstream's, as roles are written for what that makes of a URL.
func FuzzRequestPath(f *testing.F) {
	methods := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
	for _, target := range []string{
		"/", "/healthz/ping", "/api/v1", "/apis/apps/v1/", "/api/v1/namespaces/a", "/api/v1/namespaces/a/finalize", "/api/v1/namespaces/a/pods/b/log/c",
		"/apis/apps/v1/namespaces/a/deployments/b/scale", "/api/v1/watch/namespaces/a/pods", "/api/v1/watch", "/apis//v1/pods", "//api/v1//pods//",
		"/api/v1/pods?watch=False", "/api/v1/pods?watch&fieldSelector=metadata.name%3Da", "/api/v1/secrets?fieldSelector=metadata.name!%3Da",
		"/api/v1/namespaces/a%2Fb/secrets/%2e%2e", "/api/v1/pods/%00?watch=0&watch=1",
	} {
		for method := range methods {
			f.Add(uint8(method), target)
		}
	}
	upstream := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	f.Fuzz(func(t *testing.T, method uint8, target string) {
		address, err := url.ParseRequestURI(target)
		if err != nil {
			return // net/http refuses it
		}
		in := &http.Request{Method: methods[int(method)%len(methods)], URL: address}
		got := parseRequest(in)
		if got.Path != address.Path || got.IsResourceRequest != (len(got.Parts) > 0) || strings.Contains(got.APIGroup+got.Namespace+got.Resource+got.Subresource, "/") {
			t.Fatalf("%s %s: %+v", in.Method, target, got)
		}
		if got.Verb == "watch" && in.Method != http.MethodGet && in.Method != http.MethodHead {
			t.Fatalf("%s %s passes for a watch", in.Method, target)
		}
		want, err := upstream.NewRequestInfo(in)
		switch {
		case err != nil, want.Verb == "proxy", want.Verb == "watch" && in.Method != http.MethodGet, strings.HasPrefix(strings.TrimLeft(got.Path, "/"), "apis//"):
			return // these name nothing that is served
		case !want.IsResourceRequest:
			want = &request.RequestInfo{Path: want.Path, Verb: want.Verb}
		case len(got.Parts) == 1 && want.Name == "" && address.Query().Has("fieldSelector"):
			want.Name = got.Name // upstream drops the selector's name when it dislikes that, or another option
		}
		want.APIPrefix, want.FieldSelector, want.LabelSelector = "", "", ""
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s %s (-upstream +ours):\n%s", in.Method, target, diff)
		}
	})
}
