package audit

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/trace"
)

const withheld = "the message is withheld, as it could quote a Secret or a token"

// request returns the trace's record. Its strings are copies, as a part of a URL would keep all of that in memory.
func (e *Entry) request() *trace.Request {
	in := e.arrival.HTTP
	r := &trace.Request{
		ID: e.id, Time: e.arrival.Time, Duration: time.Since(e.arrival.Time), Source: trace.Client,
		Method: own(in.Method), Path: own(in.URL.Path), Action: actionOf(e.arrival.Action), Agent: e.arrival.Agent,
		Code: e.code, Revision: e.revision, Policy: e.policy, Webhooks: e.webhooks, Conflict: e.conflict,
		Rights: e.rights, MoreRights: e.rightsBytes > maxRightsBytes,
		DryRun: e.isDryRun(), Incomplete: e.incomplete,
	}
	r.User, r.Impersonator = e.users()
	if r.Verb == "create" && r.Name == "" {
		r.Name = own(cmp.Or(e.name, e.sent.Name))
	}
	r.Missing = e.missingRight(e.code)
	writes := r.Verb == "update" || r.Verb == "patch"
	r.Unchanged = writes && r.Resource != "" && !e.arrival.Compound && succeeded(e.code) && !r.DryRun && e.revision == 0
	if e.status != nil && !succeeded(e.code) {
		r.Message = own(e.status.Message)
		// A body that was decoded is of its URL's kind. Any other may be a Secret that was sent to the wrong one.
		misdirected := e.mentionsSecret && e.sent == objectRef{}
		if e.mayQuoteSecret() || (misdirected && e.mayQuoteInput()) {
			r.Message = withheld
		}
	}
	return r
}

// isDryRun goes by the outcome too, as the body of a delete overrides its query.
func (e *Entry) isDryRun() bool {
	in := e.arrival.HTTP
	if e.revision != 0 || in.Method == http.MethodGet {
		return false
	}
	return e.dryRun || (in.URL.RawQuery != "" && in.URL.Query().Has("dryRun"))
}

// selection tells apart the requests for one collection that ask for different objects, such as the pages of a list.
func (e *Entry) selection() string {
	in := e.arrival.HTTP
	if in.URL.RawQuery == "" {
		return ""
	}
	query := in.URL.Query()
	return strings.Join([]string{
		query.Get("labelSelector"), query.Get("fieldSelector"), query.Get("where"), query.Get("continue"),
	}, "\x00")
}

func (e *Entry) users() (name, impersonator string) {
	switch {
	case e.impersonates():
		return own(e.acting.GetName()), own(e.authenticated.GetName())
	case e.authenticated != nil:
		return own(e.authenticated.GetName()), ""
	}
	return "", ""
}

// mayQuoteSecret reports whether the error of the request could hold a value of a Secret, or a token.
// Validation, patches, selectors, policies and webhooks can all quote what they are given.
func (e *Entry) mayQuoteSecret() bool {
	return e.mayQuoteInput() && (e.arrival.AnyKind || e.readsSecret || holdsSecrets(e.arrival.Action))
}

func holdsSecrets(action authorizer.AttributesRecord) bool {
	return action.Resource == "secrets" || action.Resource == "tokenreviews" || action.Subresource == "token"
}

// mayQuoteInput is false for a refusal that came before the body and the query were read.
func (e *Entry) mayQuoteInput() bool {
	return e.status != nil && !succeeded(e.code) && e.admitted && !givesOnlyNames(e.status)
}

// givesOnlyNames recognizes the server's own answers of 404 and 409.
func givesOnlyNames(failure *metav1.Status) bool {
	isNameError := failure.Code == http.StatusNotFound || failure.Code == http.StatusConflict
	return isNameError && !strings.Contains(failure.Message, "admission webhook")
}

func own(text string) string { return strings.Clone(clip(text, longestText)) }

func actionOf(a authorizer.AttributesRecord) trace.Action {
	if !a.ResourceRequest {
		return trace.Action{Verb: own(a.Verb), URL: own(a.Path)}
	}
	return trace.Action{
		Verb: own(a.Verb), Group: own(a.APIGroup), Resource: own(a.Resource), Subresource: own(a.Subresource),
		Namespace: own(a.Namespace), Name: own(a.Name),
	}
}

func sizeOfAction(a trace.Action) int {
	const headers = 112
	return headers + len(a.Verb) + len(a.Group) + len(a.Resource) + len(a.Subresource) + len(a.Namespace) +
		len(a.Name) + len(a.URL)
}

// SizeOf estimates the memory that a request's record takes.
func SizeOf(r *trace.Request) int {
	const fixed, perCall = 512, 64
	size := fixed + len(r.ID) + len(r.User) + len(r.Impersonator) + len(r.Agent) + len(r.Path) + len(r.Message)
	for _, action := range slices.Concat(r.Rights, []trace.Action{r.Action}) {
		size += sizeOfAction(action)
	}
	for _, call := range r.Webhooks {
		size += perCall + len(call.Name)
	}
	return size
}
