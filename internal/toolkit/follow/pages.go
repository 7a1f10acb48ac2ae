// Package follow reads a collection of any size from an API server, and keeps up with its changes.
package follow

import (
	"cmp"
	"context"
	"errors"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const pageSize = 500

// Each yields every object once, reading a page at a time; options.Limit is the size of a page.
// If the continue token expires, later objects may be newer than earlier ones.
func Each(
	ctx context.Context, resource dynamic.ResourceInterface, options metav1.ListOptions,
) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		const maxRestarts = 5
		options := options
		options.Limit = cmp.Or(options.Limit, pageSize)
		type identity struct {
			uid             types.UID
			namespace, name string
		}
		seen := map[identity]bool{}
		for restarts := 0; ; {
			page, err := resource.List(ctx, options)
			status, isStatus := errors.AsType[*apierrors.StatusError](err)
			if isStatus && expired(err) && options.Continue != "" && restarts < maxRestarts {
				// A 410 may carry a new continue token for the same key. Without one, the list starts again.
				options.Continue = status.ErrStatus.Continue
				if options.Continue == "" {
					restarts++
				}
				continue
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Items {
				object := &page.Items[i]
				if id := (identity{object.GetUID(), object.GetNamespace(), object.GetName()}); !seen[id] {
					seen[id] = true
					if !yield(object, nil) {
						return
					}
				}
			}
			if page.GetContinue() == "" {
				return
			}
			options.Continue, options.ResourceVersion, options.ResourceVersionMatch = page.GetContinue(), "", ""
		}
	}
}

func expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
