package proxy

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/coracle/coracle/internal/shake/admin"
)

// request is what a method and a URL ask for. One for discovery or the like has no resource.
type request struct {
	admin.Ref
	verb, subresource string
	dryRun            bool
}

func parse(in *http.Request) request {
	parser := apirequest.RequestInfoFactory{
		APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
	}
	info, err := parser.NewRequestInfo(in)
	if err != nil || !info.IsResourceRequest {
		return request{}
	}
	r := request{verb: info.Verb, subresource: info.Subresource, dryRun: in.URL.Query().Has("dryRun")}
	r.Group, r.Version, r.Resource, r.Name = info.APIGroup, info.APIVersion, info.Resource, info.Name
	if r.resource() != "namespaces" {
		r.Namespace = info.Namespace
	}
	return r
}

func (r request) resource() string { return r.GroupResource().String() }

// isWrite tells whether the request can change what is stored, which a review or a command in a Pod cannot.
func (r request) isWrite() bool {
	isReview := r.Group == "authentication.k8s.io" || r.Group == "authorization.k8s.io"
	storesNothing := slices.Contains([]string{"token", "exec", "attach", "portforward", "proxy"}, r.subresource)
	writes := slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.verb)
	return writes && !isReview && !storesNothing && !r.dryRun
}

func (r request) isDelete() bool { return strings.HasPrefix(r.verb, "delete") }

const leases = "leases.coordination.k8s.io"

// IsChatter tells whether a resource is one that an operator writes without end, and whose state says nothing of it.
func IsChatter(resource string) bool {
	return resource == leases || resource == "events" || resource == "events.events.k8s.io"
}
