// Package trace describes the requests that a Coracle server has answered, and follows them live.
//
// A [Request] holds no body, no query and no credential, and never the values of a Secret.
// It reaches a program in three ways: from [Follow], from the function coracle.Config.Trace, and as a line of JSON
// in the file of "coracle run --trace".
package trace

import (
	"net/http"
	"slices"
	"time"
)

// Request is one request and its answer, or one change that had no request of its own.
type Request struct {
	// ID is the Audit-Id of the answer. The steps of a request share its ID.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Duration runs until the answer began. For an undo it runs until the answer ended.
	Duration time.Duration `json:"nanoseconds,omitempty"`
	Source   Source        `json:"source"`

	// User is whom the request acted as. It is empty if the credentials were refused.
	User string `json:"user,omitempty"`
	// Impersonator is the real caller, if that is another.
	Impersonator string `json:"impersonator,omitempty"`
	// Agent is the first word of the client's User-Agent, or the field manager of background work.
	Agent string `json:"agent,omitempty"`

	// Method and Path are those of HTTP. The path lacks the query.
	Method string `json:"method,omitempty"`
	Path   string `json:"path,omitempty"`
	// Action is what was asked. For a create, its name is that of the new object.
	Action
	DryRun bool `json:"dryRun,omitempty"`

	// Code is the HTTP status of the answer.
	Code int `json:"code"`
	// Message is that of a failure. It is withheld wherever it could quote a Secret or a token.
	Message string `json:"message,omitempty"`
	// Revision is the resourceVersion of the last change that the request made.
	Revision int64 `json:"revision,omitempty"`
	// Unchanged is set for a write that succeeded and changed nothing.
	Unchanged bool `json:"unchanged,omitempty"`
	// Incomplete is set for an undo that has failed in part, after its answer began with 200.
	Incomplete bool `json:"incomplete,omitempty"`
	// HotLoop counts the times in a row that the user's program has repeated this action, each within a second of the last.
	// It is zero below twenty.
	HotLoop int `json:"hotLoop,omitempty"`

	// Rights are all that RBAC had to allow, in order. Those with the verb "impersonate" are the real caller's.
	Rights []Action `json:"rights,omitempty"`
	// MoreRights is set if there were too many to list.
	MoreRights bool `json:"moreRights,omitempty"`
	// Missing is the right for lack of which the request was refused.
	Missing *Action `json:"missing,omitempty"`
	// Policy names the ValidatingAdmissionPolicy that refused the request.
	Policy string `json:"policy,omitempty"`
	// Webhooks has the first 64 calls, in the order in which they ended.
	Webhooks []WebhookCall `json:"webhooks,omitempty"`
	// Conflict is the write that got in first, if the answer is 409.
	Conflict *Write `json:"conflict,omitempty"`
}

// Source tells what a Request came from.
type Source string

// The sources.
const (
	// Client is a request over HTTP.
	Client Source = "client"
	// Step is one change that an undo has made, or one step of a transaction.
	Step Source = "step"
	// Background is one change that the server has made by itself, such as a delete by the garbage collector.
	Background Source = "background"
)

// Action is a verb on a resource, or else on a URL, in the terms of RBAC.
type Action struct {
	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	// URL is set in place of a resource.
	URL string `json:"url,omitempty"`
}

// WebhookCall is one call to a webhook.
type WebhookCall struct {
	// Name is the webhook's. For a conversion it is the kind, with its group.
	Name string `json:"name"`
	// Type is "mutating", "validating" or "conversion".
	Type     string        `json:"type"`
	Outcome  Outcome       `json:"outcome"`
	Duration time.Duration `json:"nanoseconds"`
}

// Outcome is how a call to a webhook has ended.
type Outcome string

// The outcomes.
const (
	Allowed Outcome = "allowed"
	Patched Outcome = "patched"
	Denied  Outcome = "denied"
	Failed  Outcome = "failed"
	// Ignored is a failure that the webhook's failurePolicy lets pass, or a call that the simulation has skipped.
	Ignored Outcome = "ignored"
)

// Write tells who made a revision of an object.
type Write struct {
	// ID is that of the write's own request, if it had one.
	ID           string    `json:"id,omitempty"`
	Time         time.Time `json:"time"`
	User         string    `json:"user"`
	Impersonator string    `json:"impersonator,omitempty"`
	Manager      string    `json:"manager,omitempty"`
	Verb         string    `json:"verb"`
	Revision     int64     `json:"revision"`
}

// Filter selects requests. The zero value selects all but background work.
type Filter struct {
	// User selects the requests that act as this user, or that this user makes as another.
	User string
	// Namespace selects the requests in one namespace.
	Namespace string
	// Denied selects the requests that authentication, RBAC or admission has refused.
	Denied bool
	// Background adds the server's own changes.
	Background bool
}

// Matches reports whether the filter selects a request.
func (f Filter) Matches(r Request) bool {
	switch {
	case r.Source == Background && !f.Background:
		return false
	case f.User != "" && f.User != r.User && f.User != r.Impersonator:
		return false
	case f.Namespace != "" && f.Namespace != r.Namespace:
		return false
	}
	return !f.Denied || r.denied()
}

func (r Request) denied() bool {
	return r.Code == http.StatusUnauthorized || r.Code == http.StatusForbidden || r.Missing != nil || r.Policy != "" ||
		slices.ContainsFunc(r.Webhooks, func(call WebhookCall) bool { return call.Outcome == Denied })
}
