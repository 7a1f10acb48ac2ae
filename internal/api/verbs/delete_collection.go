package verbs

import (
	"context"
	"iter"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// maxDeletedListBytes bounds the list that answers a deletecollection. That list is read from the view before the
// deletes, which they themselves push out of the watch window once they have replaced enough.
const maxDeletedListBytes = 32 << 20

// DeleteCollection deletes what a list with the same options holds, and the unreadable objects that are known to match.
// It returns that list, whose view still shows the objects, or nil if the view cannot be relied on to last.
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
	remove := func(ctx context.Context, obj *storage.Object) error {
		one := r
		one.Namespace, one.Name = obj.Namespace, obj.Name
		if _, err := s.deleteOne(ctx, one, options); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
	rest := *list
	if err := EachWithin(ctx, rest.drain(ctx, r.Views), size, remove); err != nil {
		return nil, err
	}
	if !list.isHeld() && (list.Bytes > maxDeletedListBytes || rest.view.Revision() != list.view.Revision()) {
		return nil, nil
	}
	return list, nil
}

// drain is objects for a caller that deletes them. If the list's view expires, it goes on in a later one,
// where it passes over the objects that have been created since.
func (l *List) drain(ctx context.Context, views view.Source) iter.Seq2[*storage.Object, error] {
	return func(yield func(*storage.Object, error) bool) {
		listedAt, began := l.view.Revision(), time.Now()
		isNew := func(obj *storage.Object) bool {
			return obj.Revision > listedAt &&
				(obj.Op == store.Created || gjson.GetBytes(obj.Value, "metadata.creationTimestamp").Time().After(began))
		}
		for expired := true; expired; {
			expired = false
			for obj, err := range l.objects(ctx) {
				if apierrors.IsResourceExpired(err) {
					l.view, err = views.View(ctx)
					expired = err == nil
				}
				if expired {
					break
				}
				if err == nil && isNew(obj) {
					continue
				}
				if !yield(obj, err) || err != nil {
					return
				}
				l.first = obj.Path() + "\x00"
			}
		}
	}
}
