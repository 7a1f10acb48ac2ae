package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// Author tells who made a change, and with what.
type Author struct {
	User string `json:"user"`
	// Impersonator is the real caller, if User was impersonated.
	Impersonator string `json:"impersonator,omitempty"`
	// Manager is the tool: the request's field manager, or else the start of its User-Agent.
	Manager string `json:"manager,omitempty"`
	// AuditID names the request in the audit log.
	AuditID string `json:"auditID,omitempty"`
}

// Act is a change that others have followed from, such as the delete that began a cascade.
type Act struct {
	// Object is nil if the caller may not read its history.
	Object   *Ref      `json:"object,omitempty"`
	Revision int64     `json:"revision"`
	Time     time.Time `json:"time"`
	Author
}

// Change is an entry of the feed. It holds no values; [Client.Get] has the states.
type Change struct {
	Ref
	UID       string    `json:"uid"`
	Revision  int64     `json:"revision"`
	Time      time.Time `json:"time"`
	Operation Operation `json:"operation"`
	Verb      string    `json:"verb"`
	Author
	// Transaction is the first revision of the changes that were committed with this one, all or nothing.
	Transaction int64 `json:"transaction,omitempty"`
	// Deletion is the same for a delete and for all that follows from it. It is empty for other changes.
	Deletion string `json:"deletion,omitempty"`
	// BegunBy is that delete, unless it is this change or has left history.
	BegunBy *Act `json:"begunBy,omitempty"`
	// Terminating is set if the object's deletion had begun, with this change or before.
	Terminating bool `json:"terminating,omitempty"`
	// StatusOnly is set for an update that changed nothing but the status, or managedFields.
	StatusOnly bool `json:"statusOnly,omitempty"`
	// Fields has the paths that an update changed, such as "spec.replicas", to a depth of two.
	// A last "..." stands for more. It is empty if they are not known.
	Fields []string `json:"fields,omitempty"`
}

// FeedOptions select changes. The zero value is all that history holds, from the oldest, but status-only writes.
type FeedOptions struct {
	// Resource, Namespace and Name narrow the feed, each if it is set. A namespace includes its own Namespace object.
	Resource, Namespace, Name string
	// Since and Until, if set, leave the changes after the one, and up to the other.
	Since, Until Moment
	// By is a user's name. It matches the user, the impersonator, and those of the delete that began a cascade.
	By string
	// Status includes the status-only writes.
	Status bool
	// NewestFirst reverses the order.
	NewestFirst bool
	// Limit is the most changes in a page: 100 by default, and at most 1,000.
	Limit int
	// Continue is that of the previous page. The other options must stay the same.
	Continue string
}

// Feed is a page of changes.
type Feed struct {
	// Changes may be short or empty though more follow, as the server bounds the work for a page.
	Changes []Change `json:"changes"`
	// Continue is set if the span goes on after this page.
	Continue string `json:"continue,omitempty"`
	// Revision is the server's latest.
	Revision int64 `json:"revision"`
	// Folded counts the status-only writes that this page leaves out.
	Folded int `json:"folded,omitempty"`
	// Restricted is set if the caller's rights do not cover all that the options select.
	Restricted bool `json:"restricted,omitempty"`
	// Incomplete is set if the span begins before what history holds. ReachesBack is where that begins.
	Incomplete  bool      `json:"incomplete,omitempty"`
	ReachesBack time.Time `json:"reachesBack,omitzero"`
	// Thinned is set if history, being full, may have dropped writes of the simulation from the span.
	Thinned bool `json:"thinned,omitempty"`
}

func (c *Client) feedRequest(options FeedOptions) *rest.Request {
	request := c.rest.Get().AbsPath("/coracle/v1/changes")
	for name, value := range map[string]string{
		"resource": options.Resource, "namespace": options.Namespace, "name": options.Name, "by": options.By,
		"since": string(options.Since), "until": string(options.Until), "continue": options.Continue,
		"status": trueOrEmpty(options.Status), "newestFirst": trueOrEmpty(options.NewestFirst),
	} {
		if value != "" {
			request.Param(name, value)
		}
	}
	return request.Param("limit", formatLimit(options.Limit))
}

func trueOrEmpty(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// Feed returns a page of the changes that the caller may read, across kinds and namespaces.
func (c *Client) Feed(ctx context.Context, options FeedOptions) (*Feed, error) {
	return decode[Feed](c.feedRequest(options).Do(ctx))
}

// Follow yields the pages of a feed, oldest first, and then further ones as changes are made. Without Since it starts
// at the present. If the connection is lost, it takes up where it was, and tries that for a minute. The sequence ends
// with an error: that of the context, or a refusal once the caller's rights have been taken away.
func (c *Client) Follow(ctx context.Context, options FeedOptions) iter.Seq2[*Feed, error] {
	const patience, pause = time.Minute, 500 * time.Millisecond
	return func(yield func(*Feed, error) bool) {
		options := options
		var heard time.Time
		for {
			err := c.followOnce(ctx, options, func(page *Feed) bool {
				options.Continue = page.Continue
				wanted := yield(page, nil)
				heard = time.Now()
				return wanted
			})
			if err == nil {
				return
			}
			if ctx.Err() == nil && (!isTransient(err) || time.Since(heard) > patience) {
				yield(nil, err)
				return
			}
			select {
			case <-ctx.Done():
				yield(nil, ctx.Err())
				return
			case <-time.After(pause):
			}
		}
	}
}

var errCutOff = errors.New("the feed was cut off")

func isTransient(err error) bool {
	return errors.Is(err, errCutOff) || utilnet.IsConnectionRefused(err) || utilnet.IsProbableEOF(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err)
}

// followOnce reads one stream. It returns nil only if take wants no more.
func (c *Client) followOnce(ctx context.Context, options FeedOptions, take func(*Feed) bool) error {
	stream, err := c.feedRequest(options).Param("follow", "true").Stream(ctx)
	if err != nil {
		return explainMissingRoute(err)
	}
	defer func() { _ = stream.Close() }()
	for lines := json.NewDecoder(stream); ; {
		var line struct {
			Feed
			Error *metav1.Status `json:"error"`
		}
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return errCutOff
		case err != nil:
			return fmt.Errorf("%w: %w", errCutOff, err)
		case line.Error != nil:
			return &apierrors.StatusError{ErrStatus: *line.Error}
		case !take(&line.Feed):
			return nil
		}
	}
}
