package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/toolkit/remote"
)

var (
	// errRetryNewerVersion means that the list failed at this resourceVersion, but may work at a newer one.
	errRetryNewerVersion = errors.New("the server moved on before all was read")
	// errNoConsistentList means that the server cannot list every kind at any one resourceVersion.
	errNoConsistentList = errors.New("the server cannot list at a given resourceVersion")
)

// currentVersion returns the resourceVersion of the server's latest write.
func currentVersion(ctx context.Context, server *remote.Server) (string, error) {
	definitions, err := server.Definitions(ctx)
	if err != nil {
		return "", err
	}
	list, err := server.Metadata.Resource(definitions).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", fmt.Errorf("read the CRDs: %w", err)
	}
	return list.ResourceVersion, nil
}

// listExact reads every collection as it was at one resourceVersion.
func listExact(server *remote.Server, version string) lister {
	return func(
		ctx context.Context, address schema.GroupVersionResource, namespace string, options metav1.ListOptions,
	) iter.Seq2[*unstructured.Unstructured, error] {
		return func(yield func(*unstructured.Unstructured, error) bool) {
			options := options
			options.Limit = cmp.Or(options.Limit, objectsPage)
			options.ResourceVersion, options.ResourceVersionMatch = version, metav1.ResourceVersionMatchExact
			for {
				page, err := server.Dynamic.Resource(address).Namespace(namespace).List(ctx, options)
				if err == nil && page.GetResourceVersion() != version {
					err = fmt.Errorf("%w: asked for %q, it gave %q",
						errNoConsistentList, version, page.GetResourceVersion())
				}
				if err != nil {
					yield(nil, classify(err))
					return
				}
				for i := range page.Items {
					if !yield(&page.Items[i], nil) {
						return
					}
				}
				options.Continue, options.ResourceVersion, options.ResourceVersionMatch = page.GetContinue(), "", ""
				if options.Continue == "" {
					return
				}
			}
		}
	}
}

const objectsPage = 250

func classify(err error) error {
	switch {
	// A kind that is not found has lost its CRD since.
	case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", errRetryNewerVersion, err)
	// A version that is too large means that the kind is kept in another database.
	case apierrors.IsBadRequest(err), apierrors.IsInvalid(err),
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
		return fmt.Errorf("%w: %w", errNoConsistentList, err)
	}
	return err
}
