package console

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/query"
)

// readsAtOnce bounds the requests of a call that reads every kind.
const readsAtOnce = 8

// count is the number of a kind's objects, or why it is not known.
type count struct {
	Resource string `json:"resource"`
	Count    int64  `json:"count"`
	// AtLeast is set if the server has more, and does not say how many.
	AtLeast bool     `json:"atLeast,omitempty"`
	Failure *failure `json:"failure,omitempty"`
}

func (x *call) streamCounts(ctx context.Context) error {
	x.warnings.muted = true
	kinds, err := x.listKinds(ctx)
	if err != nil {
		return err
	}
	counting, ctx := errgroup.WithContext(ctx)
	counting.SetLimit(readsAtOnce)
	for _, k := range kinds {
		counting.Go(func() error {
			counted, err := x.countAll(ctx, k)
			if err != nil {
				counted = count{Resource: k.Resource, Failure: failureOf(err)}
			}
			return x.send(counted)
		})
	}
	return counting.Wait()
}

// countAll asks for a page of one object, for which any server says how many remain.
func (x *call) countAll(ctx context.Context, k kind) (count, error) {
	request := k.collection(x.api.Get(), x.query.Get("namespace")).Param("limit", "1").SetHeader("Accept", metadataListType)
	list, err := fetchAs[metav1.PartialObjectMetadataList](ctx, request)
	if err != nil {
		return count{}, err
	}
	counted := count{Resource: k.Resource, Count: int64(len(list.Items))}
	if list.RemainingItemCount != nil {
		counted.Count += *list.RemainingItemCount
	} else {
		counted.AtLeast = list.Continue != ""
	}
	return counted, nil
}

// countMatches is a call of its own, so that a table does not wait for the scan that a count can take.
func (x *call) countMatches(ctx context.Context) (count, error) {
	k, err := x.findKind(ctx, x.query.Get("resource"))
	if err != nil {
		return count{}, err
	}
	asked := x.selection(k)
	if asked.Where == "" && asked.LabelSelector == "" {
		return x.countAll(ctx, k)
	}
	queries, err := query.New(x.config)
	if err != nil {
		return count{}, err
	}
	counted, err := queries.Count(ctx, asked)
	if err != nil {
		return count{}, err
	}
	return count{Resource: k.Resource, Count: counted.Count}, nil
}
