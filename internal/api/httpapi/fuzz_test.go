package httpapi

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authorization/authorizer"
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
		"/api/v1/namespaces/a/namespaces", "/api/v1/namespaces/a/namespaces/b", "/apis/g/v1/namespaces/a", "/api/v1/namespaces//namespaces/a",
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
		parsed := parseTarget(in)
		got := parsed.attributes()
		if got.Path != address.Path || strings.Contains(got.APIGroup+got.Namespace+got.Resource+got.Subresource, "/") {
			t.Fatalf("%s %s: %+v", in.Method, target, got)
		}
		served := parsed.request(nil)
		itself := got.APIGroup == "" && got.Resource == "namespaces" && served.Namespace == "" && served.Name == got.Namespace
		if served.Name != got.Name || served.Subresource != got.Subresource || (served.Namespace != got.Namespace && !itself) {
			t.Fatalf("%s %s is authorized as %+v, and served as %+v", in.Method, target, got, served)
		}
		info, err := upstream.NewRequestInfo(in)
		if err != nil || parsed.family == ownFamily || parsed.path != in.URL.Path {
			return
		}
		want := authorizer.AttributesRecord{Path: info.Path, Verb: info.Verb}
		switch {
		case info.Verb == "proxy":
			return // this names nothing that is served
		case info.IsResourceRequest:
			want.ResourceRequest, want.APIGroup, want.APIVersion = true, info.APIGroup, info.APIVersion
			want.Resource, want.Subresource, want.Namespace, want.Name = info.Resource, info.Subresource, info.Namespace, info.Name
			if want.Name == "" && len(address.Query()) > 1 {
				want.Name = parsed.selectedName // upstream drops the selector's name when it dislikes another option
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s %s (-upstream +ours):\n%s", in.Method, target, diff)
		}
	})
}
