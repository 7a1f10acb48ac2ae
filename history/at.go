package history

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// Point is the state of a server at a [Moment].
type Point struct {
	// Revision is that of the last change at the moment. Within a transaction, it is that of the transaction's last change.
	Revision int64 `json:"revision"`
	// Time is that of the last change up to Revision which history still has.
	Time time.Time `json:"time,omitzero"`
	// Unavailable lists the resources whose state at this point is no longer kept, so that reading them fails.
	// It never lists Leases and Events, which keep no history.
	Unavailable []string `json:"unavailable,omitempty"`
}

// ConfigAt returns a configuration through which any client reads the whole API as it was at a moment, with that
// moment's CRDs and discovery. Writes are refused, and watches stay quiet. The moment is fixed to one revision by this call.
// Reads take today's rights, and the verb history. IsResourceExpired is true of the error for a moment that is too far back.
func ConfigAt(ctx context.Context, config *rest.Config, at Moment) (*rest.Config, *Point, error) {
	if at == "" {
		return nil, nil, errors.New("the moment is empty; give a revision, an age or a time")
	}
	c, err := New(config)
	if err != nil {
		return nil, nil, err
	}
	point, err := decode[Point](c.rest.Get().AbsPath("/coracle/v1").Resource("at").Name(string(at)).Do(ctx))
	if err != nil {
		return nil, nil, err
	}
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, nil, err
	}
	address.Path = path.Join("/", address.Path, "coracle/v1/at", strconv.FormatInt(point.Revision, 10))
	past := rest.CopyConfig(config)
	past.Host = address.String()
	past.Wrap(func(next http.RoundTripper) http.RoundTripper { return keepPrefix{next: next, prefix: address.Path} })
	return past, point, nil
}

// keepPrefix holds every request to the past. Some of client-go's calls, such as RequestURI,
// drop the path of a configuration's Host, and would otherwise read and write the present.
type keepPrefix struct {
	next   http.RoundTripper
	prefix string
}

func (k keepPrefix) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(request.URL.Path, k.prefix+"/") {
		request = request.Clone(request.Context())
		if request.URL.RawPath != "" {
			request.URL.RawPath = (&url.URL{Path: k.prefix}).EscapedPath() + request.URL.RawPath
		}
		request.URL.Path = k.prefix + request.URL.Path
	}
	return k.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connection, to close it.
func (k keepPrefix) WrappedRoundTripper() http.RoundTripper { return k.next }
