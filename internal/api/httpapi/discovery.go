package httpapi

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/munnerz/goautoneg"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/catalog"
)

// serveDiscovery serves /api and /apis, and the groups and versions below them.
func (x *exchange) serveDiscovery(kinds *catalog.Snapshot, steps []string) error {
	aggregated := apidiscoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList")
	err := x.negotiate([]string{jsonType, yamlType, protobufType}, func(f format) bool {
		return f.as.Empty() || (f.as == aggregated && len(steps) == 1)
	})
	if err != nil {
		return err
	}
	core := steps[0] == "api"
	// The core group can be turned off too.
	groups := slices.DeleteFunc(slices.Clone(kinds.Groups()), func(g *catalog.Group) bool { return (g.Name == "") != core })
	typeOf := func(name string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: name} }
	switch version := findVersion(kinds, steps); {
	case x.format.as == aggregated:
		return x.sendAggregated(groups)
	case len(steps) == 1 && core:
		versions := []string{}
		if len(groups) > 0 {
			versions = append(versions, "v1")
		}
		return x.sendObject(http.StatusOK, &metav1.APIVersions{
			TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: versions,
			ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{{ClientCIDR: "0.0.0.0/0", ServerAddress: x.in.Host}},
		})
	case len(steps) == 1:
		list := &metav1.APIGroupList{TypeMeta: typeOf("APIGroupList")}
		for _, group := range groups {
			list.Groups = append(list.Groups, group.Classic())
		}
		return x.sendObject(http.StatusOK, list)
	case version != nil:
		list := &metav1.APIResourceList{
			TypeMeta:     typeOf("APIResourceList"),
			GroupVersion: version.String(),
			APIResources: version.Classic(),
		}
		if core {
			list.APIVersion = ""
		}
		return x.sendObject(http.StatusOK, list)
	case len(steps) == 2 && !core && kinds.Group(steps[1]) != nil:
		group := kinds.Group(steps[1]).Classic()
		group.TypeMeta = typeOf("APIGroup")
		return x.sendObject(http.StatusOK, &group)
	}
	x.sendNotFound()
	return nil
}

// findVersion returns the group version at a path such as api/v1 or apis/apps/v1, or nil.
func findVersion(kinds *catalog.Snapshot, steps []string) *catalog.Version {
	switch {
	case len(steps) == 2 && steps[0] == "api":
		return kinds.Group("").Version(steps[1])
	case len(steps) == 3 && steps[0] == "apis" && steps[1] != "":
		return kinds.Group(steps[1]).Version(steps[2])
	}
	return nil
}

func (x *exchange) sendAggregated(groups []*catalog.Group) error {
	list := &apidiscoveryv2.APIGroupDiscoveryList{}
	list.SetGroupVersionKind(x.format.as)
	for _, group := range groups {
		list.Items = append(list.Items, group.Aggregated())
	}
	data, err := x.format.encode(list)
	if err != nil {
		return err
	}
	x.out.Header().Set("Cache-Control", "public")
	if !x.notModified(fmt.Sprintf("%X", sha256.Sum256(data))) {
		as := x.format.as
		x.send(http.StatusOK, fmt.Sprintf("%s;g=%s;v=%s;as=%s", x.format.mediaType, as.Group, as.Version, as.Kind), data)
	}
	return nil
}

// notModified sets the ETag, and answers the request if the client has that version.
func (x *exchange) notModified(hash string) bool {
	etag := strconv.Quote(hash)
	x.out.Header().Set("ETag", etag)
	x.out.Header().Set("Vary", "Accept")
	if !strings.Contains(x.in.Header.Get("If-None-Match"), etag) {
		return false
	}
	x.code = http.StatusNotModified
	x.out.WriteHeader(x.code)
	return true
}

func (x *exchange) serveOpenAPI(kinds *catalog.Snapshot, steps []string) error {
	switch path := strings.Join(steps, "/"); {
	case path == "v2":
		return x.sendV2(kinds)
	case path == "v3":
		type location struct {
			URL string `json:"serverRelativeURL"`
		}
		locations := map[string]location{}
		for _, group := range kinds.Groups() {
			for _, version := range group.Versions {
				locations[pathOf(version)] = location{"/openapi/v3/" + pathOf(version) + "?hash=" + kinds.OpenAPIV3(version).Hash}
			}
		}
		return x.sendJSON(map[string]map[string]location{"paths": locations})
	case strings.HasPrefix(path, "v3/") && findVersion(kinds, steps[1:]) != nil:
		return x.sendV3(kinds.OpenAPIV3(findVersion(kinds, steps[1:])))
	}
	x.sendNotFound()
	return nil
}

func (x *exchange) sendV2(kinds *catalog.Snapshot) error {
	// The older spelling of this type has an @, which clients send but cannot parse.
	const protobufV2 = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"
	for _, clause := range goautoneg.ParseAccept(x.in.Header.Get("Accept")) {
		if strings.ReplaceAll(clause.Type+"/"+clause.SubType, "@", ".") == protobufV2 {
			return x.sendDocument(kinds.OpenAPIV2(true), protobufV2)
		}
		if clause.SubType == "json" || clause.SubType == "*" {
			break
		}
	}
	return x.sendJSONDocument(kinds.OpenAPIV2(false))
}

func (x *exchange) sendV3(document catalog.Document) error {
	switch hash := x.in.URL.Query().Get("hash"); hash {
	case "":
	case document.Hash:
		x.out.Header().Set("Cache-Control", "public, immutable, max-age=31536000")
	default:
		x.out.Header().Set("Location", x.in.URL.EscapedPath()+"?hash="+document.Hash)
		x.sendText(http.StatusMovedPermanently, "the document has changed\n")
		return nil
	}
	return x.sendJSONDocument(document)
}

func (x *exchange) sendJSONDocument(document catalog.Document) error {
	if err := x.negotiate([]string{jsonType}, func(format) bool { return true }); err != nil {
		return err
	}
	return x.sendDocument(document, jsonType)
}

func (x *exchange) sendDocument(document catalog.Document, contentType string) error {
	if x.notModified(document.Hash) {
		return nil
	}
	chunks, err := document.Chunks()
	if err == nil {
		x.send(http.StatusOK, contentType, chunks...)
	}
	return err
}
