package console

import (
	"context"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/history"
)

func (x *call) changesRequest() *rest.Request {
	request := x.api.Get().AbsPath("/coracle/v1/changes").Param("limit", "1000")
	for _, name := range []string{"resource", "namespace", "name", "by", "since", "until", "status", "continue"} {
		if value := x.query.Get(name); value != "" {
			request.Param(name, value)
		}
	}
	return request
}

// listChanges returns a page of the feed, the latest first.
func (x *call) listChanges(ctx context.Context) (*history.Feed, error) {
	return fetchAs[history.Feed](ctx, x.changesRequest().Param("newestFirst", "true"))
}

// streamChanges does not use history.Client.Follow, which would bridge an outage that the page should show.
func (x *call) streamChanges(ctx context.Context) error {
	type line struct {
		history.Feed
		Error *metav1.Status `json:"error"`
	}
	err := fetchEach(ctx, x.changesRequest().Param("follow", "true"), func(given *line) error {
		if given.Error != nil {
			return &apierrors.StatusError{ErrStatus: *given.Error}
		}
		return x.send(given.Feed)
	})
	if err == nil {
		return cutOff(io.EOF)
	}
	return err
}
