package verbs

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/coracle/coracle/internal/storage"
)

// DeleteCollection deletes what a list with the same options holds, and returns that list, whose view still shows
// the objects. It also deletes the unreadable objects that are known to match.
func (s *Service) DeleteCollection(
	ctx context.Context, r Request, selection internalversion.ListOptions, options metav1.DeleteOptions, encode Encoder,
) (*List, error) {
	if err := invalidOptions("DeleteOptions", metav1validation.ValidateDeleteOptions(&options)); err != nil {
		return nil, err
	}
	r.Views = s.viewsOf(r)
	list, err := s.List(ctx, r, selection, encode)
	if err != nil {
		return nil, err
	}
	size := func(obj *storage.Object) int { return len(obj.Value) }
	return list, EachWithin(ctx, list.objects(ctx), size, func(ctx context.Context, obj *storage.Object) error {
		one := r
		one.Namespace, one.Name = obj.Namespace, obj.Name
		if _, err := s.Delete(ctx, one, options); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}
