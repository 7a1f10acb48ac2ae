package query

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/discovery"
	"github.com/coracle/coracle/internal/restclient"
)

// ErrUnsupported means that the server has no queries.
var ErrUnsupported = errors.New("this server does not answer queries; only Coracle does")

const (
	prefix      = "/coracle/v1/query"
	objectsType = runtime.ContentTypeJSON
	tableType   = objectsType + ";as=Table;g=meta.k8s.io;v=v1"
)

// Client reaches the queries of one server. Its errors are those of k8s.io/apimachinery/pkg/api/errors: IsBadRequest
// for a wrong expression and for a query over the cost limit, and IsResourceExpired for a page that comes too late.
type Client struct{ rest *rest.RESTClient }

// New returns a client. It makes no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		config.QPS = -1 // client-go's default of five requests a second would pace the pages
	}
	client, err := restclient.New(config)
	if err != nil {
		return nil, err
	}
	return &Client{rest: client}, nil
}

// Find returns the query for all objects of a type as kubectl takes it: a plural, singular, kind or short name, with or
// without its version and group. The namespace counts only for a namespaced kind, which the second result tells.
func (c *Client) Find(ctx context.Context, typeName, namespace string) (q Query, namespaced bool, err error) {
	found, err := discovery.Find(ctx, c.rest, typeName)
	switch {
	case err != nil:
		return Query{}, false, err
	case found == nil:
		return Query{}, false, fmt.Errorf("the server has no type %q", typeName)
	case !found.Namespaced:
		namespace = ""
	}
	return Query{Resource: found.GroupVersionResource, Namespace: namespace}, found.Namespaced, nil
}

func (c *Client) request(q Query, accept string) *rest.Request {
	root := "apis"
	if q.Resource.Group == "" {
		root = "api"
	}
	request := c.rest.Get().AbsPath(prefix, root, q.Resource.Group, q.Resource.Version).
		NamespaceIfScoped(q.Namespace, q.Namespace != "").Resource(q.Resource.Resource).SetHeader("Accept", accept)
	for name, values := range q.parameters() {
		request.Param(name, values[0])
	}
	return request
}

// explain tells a server that has no queries from one that has refused this one.
func explain(q Query, err error) error {
	if restclient.IsMissingRoute(err) {
		return fmt.Errorf("cannot query %s: %w", q.Resource.GroupResource(), ErrUnsupported)
	}
	return err
}

func fetch[T any](ctx context.Context, q Query, request *rest.Request) (*T, error) {
	if q.Resource.Version == "" || q.Resource.Resource == "" {
		return nil, errors.New("a query needs a resource, with its version")
	}
	result := request.Param("explain", "true").Do(ctx)
	data, err := result.Raw()
	if err != nil {
		return nil, explain(q, result.Error())
	}
	answer := new(T)
	if err := json.Unmarshal(data, answer); err != nil {
		return nil, fmt.Errorf("read the answer to a query of %s: %w", q.Resource.GroupResource(), err)
	}
	return answer, nil
}

// List returns one page of objects. T is any type that their JSON decodes into, such as unstructured.Unstructured.
func List[T any](ctx context.Context, c *Client, q Query) (*Page[T], error) {
	return fetch[Page[T]](ctx, q, c.request(q, objectsType))
}

// All yields the objects of every page, and stops after an error. The query's Limit is the size of the pages.
func All[T any](ctx context.Context, c *Client, q Query) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for q := q; ; {
			page, err := List[T](ctx, c, q)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
			if page.Continue == "" {
				return
			}
			q.Continue = page.Continue
		}
	}
}

// Table is [List] with the columns that kubectl prints.
func (c *Client) Table(ctx context.Context, q Query) (*TablePage, error) {
	return fetch[TablePage](ctx, q, c.request(q, tableType))
}

// Count returns how many objects match. The query must have no order, no limit and no token.
func (c *Client) Count(ctx context.Context, q Query) (*Count, error) {
	return fetch[Count](ctx, q, c.request(q, objectsType).Param("count", "true"))
}
