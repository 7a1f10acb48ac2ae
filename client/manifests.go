package client

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/manifest"
)

// ReadManifests returns the objects in YAML or JSON files, or in those below folders.
// It builds kustomizations. What it skips in a folder, such as Helm values, it tells the default logger of log/slog.
// It unpacks lists, and converts v1beta1 CRDs and ThirdPartyResources to v1 CRDs.
func ReadManifests(paths ...string) ([]*unstructured.Unstructured, error) {
	return objectsOf(manifest.Read(paths, nil))
}

// ParseManifests is [ReadManifests] for the content of one file.
func ParseManifests(data []byte) ([]*unstructured.Unstructured, error) {
	return objectsOf(manifest.Parse("manifests", data))
}

func objectsOf(documents []manifest.Document, err error) ([]*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	return objects, nil
}
