package validate

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/coracle/coracle/internal/manifest"
)

// discover returns the path of a type's group and version, and its resource, which is nil if there is none.
func (j *judge) discover(ctx context.Context, of schema.GroupVersionKind) (string, *metav1.APIResource, error) {
	path := "/apis/" + url.PathEscape(of.Group) + "/" + url.PathEscape(of.Version)
	if of.Group == "" {
		path = "/api/" + url.PathEscape(of.Version)
	}
	var list metav1.APIResourceList
	err := j.get(ctx, path, &list)
	if apierrors.IsNotFound(err) {
		return "", nil, nil
	}
	i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool {
		return r.Kind == of.Kind && !strings.Contains(r.Name, "/")
	})
	if i < 0 {
		return "", nil, err
	}
	return path, &list.APIResources[i], nil
}

// served lists the server's types.
func (j *judge) served(ctx context.Context) ([]manifest.Served, error) {
	if j.types != nil {
		return j.types, nil
	}
	var groups metav1.APIGroupList
	if err := j.get(ctx, "/apis", &groups); err != nil {
		return nil, err
	}
	paths := map[string]schema.GroupVersion{"/api/v1": {Version: "v1"}}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			paths["/apis/"+version.GroupVersion] = schema.GroupVersion{Group: group.Name, Version: version.Version}
		}
	}
	var all []manifest.Served
	for path, version := range paths {
		var list metav1.APIResourceList
		if err := j.get(ctx, path, &list); err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				isCustom := j.definitions[resource.Name+"."+version.Group]
				all = append(all, manifest.Served{GroupVersionKind: version.WithKind(resource.Kind), Builtin: !isCustom})
			}
		}
	}
	j.types = all
	return all, nil
}

func (j *judge) get(ctx context.Context, path string, into any) error {
	data, _, err := j.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (j *judge) create(
	ctx context.Context, path string, obj *unstructured.Unstructured, dryRun bool,
) ([]byte, []string, error) {
	path += "?fieldValidation=Strict"
	if dryRun {
		path += "&dryRun=All"
	}
	return j.send(ctx, http.MethodPost, path, obj)
}

func (j *judge) send(
	ctx context.Context, method, path string, obj *unstructured.Unstructured,
) (answer []byte, warnings []string, err error) {
	var body []byte
	if obj != nil {
		if body, err = json.Marshal(obj.Object); err != nil {
			return nil, nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, j.host+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", string(types.ApplyYAMLPatchType))
	}
	response, err := j.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	headers, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning"))
	for _, header := range headers {
		warnings = append(warnings, header.Text)
	}
	if answer, err = io.ReadAll(response.Body); err != nil || response.StatusCode < http.StatusBadRequest {
		return answer, warnings, err
	}
	refusal := apierrors.NewGenericServerResponse(response.StatusCode, method, schema.GroupResource{}, "", "", 0, false)
	if status := (metav1.Status{}); json.Unmarshal(answer, &status) == nil {
		refusal.ErrStatus = status
	}
	return nil, warnings, refusal
}
