package httpapi

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/coracle/coracle/internal/rewind"
)

// parseRequest tells what a request asks for, from its method and URL alone.
// Authorization and routing both go by the result, so they cannot disagree.
func parseRequest(in *http.Request) *request.RequestInfo {
	info := &request.RequestInfo{Path: in.URL.Path, Verb: strings.ToLower(in.Method)}
	steps := strings.Split(strings.Trim(info.Path, "/"), "/")
	switch {
	case steps[0] == "api" && len(steps) > 2:
		info.APIVersion, steps = steps[1], steps[2:]
	case steps[0] == "apis" && len(steps) > 3 && steps[1] != "":
		info.APIGroup, info.APIVersion, steps = steps[1], steps[2], steps[3:]
	case steps[0] == ownPrefix && len(steps) > 4 && steps[1] == "v1":
		return parseHistoryRequest(info, steps[2:])
	default:
		return info
	}
	info.IsResourceRequest = true
	watchPath := steps[0] == "watch" && len(steps) > 1 && in.Method == http.MethodGet
	if watchPath {
		steps = steps[1:]
	}
	if steps[0] == "namespaces" && len(steps) > 1 {
		// A namespace counts as being in itself.
		info.Namespace = steps[1]
		if len(steps) > 2 && steps[2] != "status" && steps[2] != "finalize" {
			steps = steps[2:]
		}
	}
	info.Parts, info.Resource = steps, steps[0]
	if len(steps) > 1 {
		info.Name = steps[1]
	}
	if len(steps) > 2 {
		info.Subresource = steps[2]
	}
	if info.Verb = verbOf(in.Method, info.Name != ""); watchPath {
		info.Verb = "watch"
	}
	if info.Verb == "list" && in.URL.RawQuery != "" {
		query := in.URL.Query()
		if watch := query["watch"]; len(watch) > 0 && watch[0] != "0" && !strings.EqualFold(watch[0], "false") {
			info.Verb = "watch"
		}
		// With a selector for one name, the right to that name is enough.
		if selector, err := fields.ParseSelector(query.Get("fieldSelector")); err == nil {
			info.Name, _ = selector.RequiresExactMatch("metadata.name")
		}
	}
	return info
}

// ownPrefix starts the paths of Coracle's extensions, which discovery does not list.
const ownPrefix = "coracle"

// parseHistoryRequest reads [namespaces/NAMESPACE/]RESOURCE.GROUP/NAME/ACTION.
func parseHistoryRequest(info *request.RequestInfo, steps []string) *request.RequestInfo {
	var namespace string
	if len(steps) == 5 && steps[0] == "namespaces" {
		namespace, steps = steps[1], steps[2:]
	}
	if len(steps) == 3 && steps[1] != "" {
		info.IsResourceRequest, info.APIPrefix, info.Verb = true, ownPrefix, rewind.Verb
		info.Resource, info.APIGroup, _ = strings.Cut(steps[0], ".")
		info.Namespace, info.Name, info.Parts = namespace, steps[1], steps
	}
	return info
}

func verbOf(method string, named bool) string {
	switch reads := method == http.MethodGet || method == http.MethodHead; {
	case reads && named:
		return "get"
	case reads:
		return "list"
	case method == http.MethodDelete && named:
		return "delete"
	case method == http.MethodDelete:
		return "deletecollection"
	case method == http.MethodPost:
		return "create"
	case method == http.MethodPut:
		return "update"
	case method == http.MethodPatch:
		return "patch"
	default:
		return ""
	}
}
