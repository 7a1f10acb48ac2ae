package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/restclient"
)

// Client reaches the history of one server. Its errors are those of k8s.io/apimachinery/pkg/api/errors:
// IsNotFound for a name with no history, IsResourceExpired for a state that is too far back, IsConflict for a stale Plan.
type Client struct{ rest *rest.RESTClient }

// New returns a client. It makes no request.
func New(config *rest.Config) (*Client, error) {
	client, err := restclient.New(config)
	return &Client{rest: client}, err
}

func (c *Client) request(method string, ref Ref, action string) *rest.Request {
	return c.rest.Verb(method).AbsPath("/coracle/v1").
		NamespaceIfScoped(ref.Namespace, ref.Namespace != "").
		Resource(ref.Resource).Name(ref.Name).SubResource(action)
}

func decode[T any](result rest.Result) (*T, error) {
	data, err := result.Raw()
	if err != nil {
		return nil, explainMissingRoute(result.Error())
	}
	value := new(T)
	return value, json.Unmarshal(data, value)
}

var errNoHistory = errors.New("this server keeps no history; only Coracle does")

// explainMissingRoute names a server without history. Its 404 is dropped, as IsNotFound means a name with no history.
func explainMissingRoute(err error) error {
	switch {
	case !restclient.IsMissingRoute(err):
		return err
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w: %w", errNoHistory, err)
	}
	return errNoHistory
}

// Options narrow what [Client.Get] returns. The zero value asks for the latest 100 revisions.
type Options struct {
	// Before, if set, leaves out this revision and the later ones.
	Before int64
	// Limit is the most revisions to return. The server may return fewer, and set [Page.More].
	Limit int
	// ShowSecrets gives the values of a Secret, which are masked otherwise.
	ShowSecrets bool
}

// Get returns an object's latest revisions, also after its deletion.
func (c *Client) Get(ctx context.Context, ref Ref, options Options) (*Page, error) {
	return decode[Page](c.request("GET", ref, "history").Param("before", strconv.FormatInt(options.Before, 10)).
		Param("limit", formatLimit(options.Limit)).Param("showSecrets", strconv.FormatBool(options.ShowSecrets)).Do(ctx))
}

// formatLimit caps a limit at the largest that every route parses. No page is that long, so math.MaxInt means no limit.
func formatLimit(limit int) string { return strconv.Itoa(min(limit, math.MaxInt32)) }

// PlanOptions say how far to go back. The zero value is one change, where a whole deletion counts as one.
type PlanOptions struct {
	// To is one of the object's revisions.
	To int64 `json:"to,omitempty"`
	// AsOf, in place of To, is any point in history. If the object did not exist then, the plan is to delete it.
	AsOf Moment `json:"asOf,omitempty"`
	// SkipStatus passes over the status-only writes in search of the last change, and lets the object keep its status.
	SkipStatus bool `json:"skipStatus,omitempty"`
	// Resume finishes an undo that has brought the object back, and does not take that back.
	// With To, it leaves alone all that has come back from that revision's deletion.
	Resume bool `json:"resume,omitempty"`
	// ShowSecrets gives the values of a Secret, which are masked otherwise.
	ShowSecrets bool `json:"showSecrets,omitempty"`
}

func (c *Client) undoRequest(method string, ref Ref, options PlanOptions) *rest.Request {
	return c.request(method, ref, "undo").
		Param("to", strconv.FormatInt(options.To, 10)).
		Param("asOf", string(options.AsOf)).
		Param("skipStatus", strconv.FormatBool(options.SkipStatus)).
		Param("resume", strconv.FormatBool(options.Resume)).
		Param("showSecrets", strconv.FormatBool(options.ShowSecrets))
}

// Plan tells what an undo would do, and changes nothing.
func (c *Client) Plan(ctx context.Context, ref Ref, options PlanOptions) (*Plan, error) {
	return decode[Plan](c.undoRequest("GET", ref, options).Do(ctx))
}

// Undo carries out a plan, unless its object has changed since. It returns the steps taken, even with
// an error, and tells progress of each if that is not nil. One that fails stops only those that depend on
// it; a new plan with Resume, or with the same To, takes up what is left.
func (c *Client) Undo(ctx context.Context, plan *Plan, progress func(Step)) (steps []Step, err error) {
	options := plan.Options
	if options.AsOf == "" && !options.SkipStatus && !options.Resume {
		options.To = plan.To
	}
	request := c.undoRequest("POST", plan.Ref, options).Param("latest", strconv.FormatInt(plan.Latest, 10))
	return readSteps(ctx, request, progress)
}

// readSteps sends the request for an undo, and reads its answer to the end.
func readSteps(ctx context.Context, request *rest.Request, progress func(Step)) (steps []Step, err error) {
	stream, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Close() }()
	failed := 0
	for lines := json.NewDecoder(stream); ; {
		var line struct {
			Step
			Done bool `json:"done"`
		}
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return steps, fmt.Errorf("the undo was cut off: %w", io.ErrUnexpectedEOF)
		case err != nil:
			return steps, fmt.Errorf("the undo was cut off: %w", err)
		case line.Done && (line.Error != "" || failed > 0):
			return steps, errors.New(cmp.Or(line.Error, fmt.Sprintf("%d of %d steps have failed", failed, len(steps))))
		case line.Done:
			return steps, nil
		}
		steps = append(steps, line.Step)
		if line.Error != "" {
			failed++
		}
		if progress != nil {
			progress(line.Step)
		}
	}
}
