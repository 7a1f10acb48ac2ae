package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/storage/store"
)

// servePath serves the URLs that name no resource.
func (x *exchange) servePath(ctx context.Context) error {
	steps := strings.Split(strings.Trim(x.target.path, "/"), "/")
	if path := strings.TrimSuffix(x.target.path, "/"); path == issuerDiscoveryPath || path == issuerKeysPath {
		return x.serveIssuer(ctx, path)
	}
	if !slices.Contains([]string{"", "version", "metrics", "api", "apis", "openapi"}, steps[0]) {
		x.sendNotFound()
		return nil
	}
	if x.in.Method != http.MethodGet && x.in.Method != http.MethodHead {
		return genericFailure(http.StatusMethodNotAllowed)
	}
	// These two answer while the store is away.
	switch strings.Join(steps, "/") {
	case "version":
		x.format.pretty = true
		return x.sendJSON(x.Catalog.API().Info())
	case "metrics":
		x.serveMetrics()
		return nil
	}
	kinds, err := x.kinds(ctx)
	switch {
	case err != nil:
		return err
	case steps[0] == "api" || steps[0] == "apis":
		return x.serveDiscovery(kinds, steps)
	case steps[0] == "openapi":
		return x.serveOpenAPI(kinds, steps[1:])
	case len(steps) > 1:
		x.sendNotFound()
		return nil
	default:
		return x.sendJSON(map[string][]string{"paths": x.index(kinds)})
	}
}

func (x *exchange) sendJSON(value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		data, err = x.format.fromJSON(data)
	}
	if err == nil {
		x.sendEncoded(http.StatusOK, data)
	}
	return err
}

func (x *exchange) index(kinds *catalog.Snapshot) []string {
	paths := []string{"/api", "/apis", "/healthz", "/livez", "/metrics", "/openapi/v2", "/openapi/v3", "/readyz", "/version"}
	if x.isDiscoverable() {
		paths = append(paths, issuerDiscoveryPath, issuerKeysPath)
	}
	for _, group := range kinds.Groups() {
		if group.Name != "" {
			paths = append(paths, "/apis/"+group.Name)
		}
		for _, version := range group.Versions {
			paths = append(paths, "/"+pathOf(version))
		}
	}
	slices.Sort(paths)
	return paths
}

func pathOf(version *catalog.Version) string {
	if version.Group == "" {
		return "api/" + version.Version
	}
	return "apis/" + version.String()
}

func isHealthCheck(t target) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(t.path, "/"), "/")
	return first == "healthz" || first == "livez" || first == "readyz"
}

func (x *exchange) serveHealth(ctx context.Context) error {
	probe, only, _ := strings.Cut(strings.Trim(x.target.path, "/"), "/")
	checks := map[string]func() error{"ping": func() error { return nil }}
	if probe == "livez" {
		checks["storage"] = x.checkNotBroken
	} else {
		checks["storage"] = func() error { return x.Resources.Feed.Sync(ctx) }
	}
	if probe == "readyz" {
		checks["shutdown"] = x.Stopping.Err
	}
	if only != "" && checks[only] == nil {
		x.sendNotFound()
		return nil
	}
	query := x.in.URL.Query()
	var report strings.Builder
	healthy := true
	for _, name := range []string{"ping", "storage", "shutdown"} {
		switch {
		case checks[name] == nil || (only != "" && name != only) || slices.Contains(query["exclude"], name):
		case checks[name]() == nil:
			report.WriteString("[+]" + name + " ok\n")
		default:
			healthy = false
			report.WriteString("[-]" + name + " failed: reason withheld\n")
		}
	}
	switch {
	case !healthy:
		x.sendText(http.StatusInternalServerError, report.String()+probe+" check failed\n")
	case query.Has("verbose"):
		x.sendText(http.StatusOK, report.String()+probe+" check passed\n")
	default:
		x.sendText(http.StatusOK, "ok")
	}
	return nil
}

// checkNotBroken fails once only a restart can help. It does not ask the store, whose outages end by themselves.
func (x *exchange) checkNotBroken() error {
	select {
	case <-x.Broken:
		return store.ErrUnavailable
	default:
		return nil
	}
}
