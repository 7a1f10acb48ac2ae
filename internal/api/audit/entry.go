package audit

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	upstream "k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/trace"
)

// errNotLogged refuses a request in modeStrict.
var errNotLogged = errors.New("the audit log cannot be written; the server's log has the cause")

// Entry collects what is known of one request. All its methods accept a nil receiver.
//
// The goroutine that serves the request calls Identified, Answering and End. Notes may come from any goroutine.
type Entry struct {
	recorder *Recorder
	id       string
	arrival  Arrival
	// stepOf is the entry of the transaction, if this is that of a step.
	stepOf *Entry
	// authenticated is nil if the credentials were refused, and acting is nil if an impersonation was.
	authenticated, acting user.Info
	// rule is what the audit policy says of the request.
	rule upstream.RequestAuditConfig
	// code is the status of the answer, once that has begun.
	code int

	mu sync.Mutex
	// traced is set until the request has been passed to the trace.
	traced bool
	notes
}

// Identified follows authentication and authorization. It applies the audit policy, and logs the request's arrival.
// If it fails, the log is out of order and the request must not be served.
func (e *Entry) Identified(ctx context.Context, authenticated, acting user.Info, allowed bool) error {
	if e == nil {
		return nil
	}
	e.authenticated, e.acting = authenticated, acting
	e.note(func() {
		e.identified, e.admitted = true, allowed
		if allowed && e.decision == "" && !e.arrival.Compound {
			e.decision = "allow" // a path that is open to all
		}
	})
	log := e.recorder.Log
	if log == nil {
		return nil
	}
	action := e.arrival.Action
	action.User = authenticated
	e.rule = log.policy.EvaluatePolicyRule(action)
	// The policy may log the steps of an undo that it does not log itself.
	hasSteps := e.arrival.Lengthy
	if authenticated == nil || (!e.Logs(auditinternal.LevelMetadata) && !hasSteps) {
		return nil
	}
	if logsStage(e.rule, auditinternal.StageRequestReceived) {
		written := log.add(e.event(auditinternal.StageRequestReceived))
		if log.mode == modeStrict {
			log.await(ctx, written)
		}
	}
	if log.mode == modeStrict && log.Failing() {
		return errNotLogged
	}
	return nil
}

// Logs reports whether the audit log has the request at a level, or at a higher one.
func (e *Entry) Logs(level auditinternal.Level) bool {
	return e != nil && e.rule.Level.GreaterOrEqual(level)
}

// Answering is called before the first byte of the answer is sent.
func (e *Entry) Answering(code int) {
	if e == nil {
		return
	}
	e.code = code
	if !e.arrival.Lengthy {
		e.publish()
	}
	// As in kube-apiserver, this is the only stage of a request whose credentials are refused.
	if e.arrival.Streams || e.arrival.Lengthy || e.authenticated == nil {
		e.log(auditinternal.StageResponseStarted)
	}
}

// End is called when the request has been served.
func (e *Entry) End(code int) {
	if e == nil {
		return
	}
	e.code = code
	e.publish()
	switch {
	case e.panicked:
		e.log(auditinternal.StagePanic)
	case e.authenticated != nil:
		e.log(auditinternal.StageResponseComplete)
	}
}

// log waits for the event, and for those of the request's steps, to be written even if the client has left.
func (e *Entry) log(stage auditinternal.Stage) {
	log := e.recorder.Log
	if log == nil {
		return
	}
	var written <-chan struct{}
	e.note(func() { written = e.stepsWritten })
	if logsStage(e.rule, stage) {
		written = log.add(e.event(stage))
	}
	if log.mode != modeBatch {
		log.await(context.Background(), written)
	}
}

// requestURI leaves out the parameters of a query on Secrets that can hold their values, unless bodies are logged too.
// A page's token has the value that the query sorts by.
func (e *Entry) requestURI() string {
	address := e.arrival.HTTP.URL
	if e.arrival.Action.Resource != "secrets" || address.RawQuery == "" || e.LogsBodies(auditinternal.LevelRequest) {
		return address.RequestURI()
	}
	pairs := strings.Split(address.RawQuery, "&")
	sorts := strings.Contains(address.RawQuery, "sortBy=")
	for i, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		if name == "where" || (name == "continue" && sorts) {
			pairs[i] = name + "=WITHHELD"
		}
	}
	return address.EscapedPath() + "?" + strings.Join(pairs, "&")
}

func (e *Entry) event(stage auditinternal.Stage) *event {
	in := e.arrival.HTTP
	made := newEvent(e.rule.Level, stage, e.id, e.arrival.Time, e.arrival.Action)
	made.RequestURI, made.User = clip(e.requestURI(), longestURI), userOf(e.authenticated)
	made.SourceIPs, made.UserAgent = sourceIPs(in), clip(in.UserAgent(), longestText)
	if stage == auditinternal.StageRequestReceived {
		made.StageTimestamp = made.RequestReceivedTimestamp
		return made
	}
	made.StageTimestamp = timestamp(time.Now())
	if e.impersonates() {
		made.ImpersonatedUser = new(userOf(e.acting))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	made.ResponseStatus = &metav1.Status{Code: int32(e.code)}
	if status := e.status; status != nil {
		made.ResponseStatus.Status, made.ResponseStatus.Message = status.Status, status.Message
		made.ResponseStatus.Reason, made.ResponseStatus.Details = status.Reason, status.Details
	}
	if !e.LogsBodies(auditinternal.LevelRequest) && e.mayQuoteSecret() {
		made.ResponseStatus.Message, made.ResponseStatus.Details = withheld, nil
	}
	if ref := made.ObjectRef; ref != nil {
		ref.complete(e.sent)
	}
	made.RequestObject, made.ResponseObject = e.requestObject, e.responseObject
	made.Annotations = e.eventAnnotations()
	return made
}

func (e *Entry) impersonates() bool { return e.acting != nil && e.acting != e.authenticated }

// publish passes the request to the trace, once.
func (e *Entry) publish() {
	e.mu.Lock()
	var request *trace.Request
	if e.traced {
		request, e.traced = e.request(), false
	}
	e.mu.Unlock()
	if request != nil {
		request.HotLoop = e.recorder.loops.observe(request, e.selection())
		e.recorder.publish(request)
	}
}

func succeeded(code int) bool { return code >= http.StatusOK && code < http.StatusMultipleChoices }
