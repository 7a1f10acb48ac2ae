package httpapi

import (
	"context"
	"net/http"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/undo"
)

// ownRoutes lists the routes under /coracle/v1/. The first row that matches a request has it.
func ownRoutes() []ownRoute {
	const object = "[namespaces/{namespace}/]{resource}/{name}"
	return []ownRoute{
		{method: http.MethodGet, path: object + "/history", verb: undo.Verb, serve: (*exchange).sendHistory},
		{method: http.MethodGet, path: object + "/undo", verb: undo.Verb, serve: (*exchange).sendPlan},
		{method: http.MethodPost, path: object + "/undo", verb: undo.Verb, span: untimed, serve: (*exchange).streamUndo},
		{method: http.MethodGet, path: "at/{name}", width: 1, serve: (*exchange).sendPoint},
		{
			method: http.MethodPost, path: "transactions", width: transactionWidth, bodyBytes: transactionBodyBytes,
			serve: (*exchange).transact,
		},
		{
			method: http.MethodGet, path: "trace", verb: "watch", resource: "traces.coracle.dev",
			span: streaming, serve: (*exchange).streamTrace,
		},
		{method: http.MethodGet, path: "changes", flag: "follow", span: streaming, serve: (*exchange).followFeed},
		{method: http.MethodGet, path: "changes", serve: (*exchange).sendFeed},
		{method: http.MethodPost, path: "undo/plan", serve: (*exchange).sendBulkPlan},
		{method: http.MethodPost, path: "undo", span: untimed, serve: (*exchange).streamBulkUndo},

		{method: http.MethodGet, path: "users", verb: "list", resource: auth.UserRecords, serve: (*exchange).listUsers},
		{method: http.MethodPost, path: "users", verb: "create", resource: auth.UserRecords, serve: (*exchange).addUser},
		{method: http.MethodPut, path: "users/{name}", verb: "update", resource: auth.UserRecords, serve: (*exchange).rotateUser},
		{method: http.MethodDelete, path: "users/{name}", verb: "delete", resource: auth.UserRecords, serve: (*exchange).revokeUser},
		{method: http.MethodGet, path: "keys", verb: "list", resource: auth.KeyRecords, serve: (*exchange).listKeys},
		{method: http.MethodPut, path: "keys/{name}", verb: "update", resource: auth.KeyRecords, serve: (*exchange).rotateKey},

		// This row matches every path of three steps, so it stays last.
		{path: object + "/{action}", verb: undo.Verb, serve: (*exchange).refuseAction},
	}
}

// ownRoute is a route that Coracle adds to the Kubernetes API.
type ownRoute struct {
	// method is empty if the row takes every method.
	method string
	// path follows /coracle/v1/. A step in braces matches any step, and one part in brackets may be left out.
	// {namespace}, {resource} (as RESOURCE.GROUP) and {name} become the target's fields, and so are authorized.
	path string
	// flag names a query parameter that must be true for the row to match, such as "watch".
	flag string

	// verb is what the caller must be allowed to do with the target's resource. A row without a verb admits every
	// authenticated user, and its serve function must authorize each object that it reads or writes.
	verb string
	// resource is the RESOURCE.GROUP that is authorized if the path has no {resource}.
	resource string

	span span
	// width is the seats that the request takes, besides those for its body. Zero means collectionWidth.
	width int
	// bodyBytes, if larger than Config.MaxBodyBytes, bounds the request's body in place of that.
	bodyBytes int64
	serve     func(*exchange, context.Context) error
}

// span is how long a request may last, which decides the limits that apply to it.
type span int

const (
	// timed requests hold their seats, and end at the request timeout.
	timed span = iota
	// untimed requests hold their seats for as long as their work takes.
	untimed
	// streaming requests last until the client leaves. They hold no seat, so
	// the serve function must apply the limits of a watch, through follow or watch.
	streaming
)
