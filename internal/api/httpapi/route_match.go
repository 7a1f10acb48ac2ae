package httpapi

import (
	"net/http"
	"net/url"
	"strings"
)

// readOwnRoute reads the steps that follow /coracle/v1/. If no row matches them, the target stays a plain path.
func (t *target) readOwnRoute(in *http.Request, steps []string) {
	for _, route := range ownRoutes() {
		if route.method != "" && route.method != in.Method {
			continue
		}
		values, matches := matchPath(route.path, steps)
		if !matches || (route.flag != "" && !isTrue(in.URL.Query(), route.flag)) {
			continue
		}
		resource, inPath := values["resource"]
		if !inPath {
			resource = route.resource
		}
		t.family, t.own = ownFamily, &route
		t.resource, t.group, _ = strings.Cut(resource, ".")
		t.namespace, t.name = values["namespace"], values["name"]
		if route.verb != "" {
			t.verb = route.verb
		}
		return
	}
}

// matchPath returns the steps that stand for the placeholders of an ownRoute's path.
func matchPath(pattern string, steps []string) (values map[string]string, matches bool) {
	if before, rest, hasOptional := strings.Cut(pattern, "["); hasOptional {
		optional, after, _ := strings.Cut(rest, "]")
		if values, matches := matchPath(before+optional+after, steps); matches {
			return values, true
		}
		return matchPath(before+after, steps)
	}
	if strings.Count(pattern, "/")+1 != len(steps) {
		return nil, false
	}
	values = map[string]string{}
	for i, part := range strings.Split(pattern, "/") {
		switch {
		case part == "{name}" && steps[i] == "":
			return nil, false // an empty name would be authorized as the whole collection
		case strings.HasPrefix(part, "{"):
			values[strings.Trim(part, "{}")] = steps[i]
		case part != steps[i]:
			return nil, false
		}
	}
	return values, true
}

// isTrue reads a boolean query parameter as Kubernetes does: any value but "0" and "false" is true.
func isTrue(query url.Values, name string) bool {
	values := query[name]
	return len(values) > 0 && values[0] != "0" && !strings.EqualFold(values[0], "false")
}
