package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Scale reads the scale subresource of an object of any kind. It returns nil if there is no such object.
func (c *Cluster) Scale(ctx context.Context, of schema.GroupVersionKind, key Key) (*autoscalingv1.Scale, error) {
	kinds, err := c.Catalog.Current(ctx, latest{c.Cache})
	if err != nil {
		return nil, err
	}
	k := kinds.ByType(of)
	if k == nil {
		return nil, &meta.NoKindMatchError{GroupKind: of.GroupKind(), SearchedVersions: []string{of.Version}}
	}
	if _, scales := k.Subresource("scale"); !scales {
		return nil, fmt.Errorf("%s does not implement the scale subresource", k.GroupResource())
	}
	request := c.Pods.request(key.Namespace, key.Name, "scale")
	request.Kind = k
	result, err := c.Verbs.Get(ctx, request, "")
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	scale := &autoscalingv1.Scale{}
	return scale, json.Unmarshal(result.JSON, scale)
}
