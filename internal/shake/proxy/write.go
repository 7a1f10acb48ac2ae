package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/shake/state"
)

// Write is a request to change something.
type Write struct {
	// Verb is create, update, patch, delete or deletecollection. Resource is such as "deployments.apps".
	Verb, Resource, Subresource string
	// Name ends in ? while the server has yet to generate its end.
	Namespace, Name string
	// Conditional is set if the write names a resourceVersion, and so can meet a conflict.
	Conditional bool
	// Code is the status of the answer that the client was given, or would have been had it not been cut off.
	Code int
	// Changed is set if the write has changed more than a time.
	Changed bool
	// Before is the server's revision just before the write.
	Before int64
	At     time.Time
	// Fault is what a trap did to the write, or 0.
	Fault Action
}

// writeExchange is a write on its way.
type writeExchange struct {
	*exchange
	Write
	// isLock is set for a write of leader election, and isChatter for that or an Event.
	isLock, isChatter bool
	// conflict is the trap that has touched the object.
	conflict *Trap
}

func (x *exchange) write() {
	body, err := readBody(x.in.Body)
	if err != nil {
		x.refuse(apierrors.NewBadRequest(err.Error()))
		return
	}
	x.in.Body, x.in.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	p, w := x.proxy, x.describe(body)
	p.changeRecord(func(r *record) { r.writing++ })
	defer p.changeRecord(func(r *record) { r.writing-- })
	if !w.isChatter && !w.springTrap() {
		return
	}
	w.Before, err = p.admin.Revision(x.in.Context())
	if err != nil {
		x.refuse(apierrors.NewServiceUnavailable(err.Error()))
		return
	}
	x.forward(w.inspect)
}

func (x *exchange) describe(body []byte) *writeExchange {
	r := x.request
	var sent metav1.ObjectMeta
	if !r.isDelete() {
		sent = metadataOf(body)
	}
	w := &writeExchange{exchange: x, Write: Write{
		Verb: r.verb, Resource: r.resource(), Subresource: r.subresource, Namespace: r.Namespace, Name: r.Name,
		Conditional: r.verb != "create" && sent.ResourceVersion != "", At: time.Now(),
	}}
	if w.Name == "" {
		w.Name = sent.Name
	}
	if w.Name == "" && sent.GenerateName != "" {
		w.Name = sent.GenerateName + "?"
	}
	w.isLock = w.Resource == leases || sent.Annotations[state.LeaderAnnotation] != ""
	w.isChatter = w.isLock || IsChatter(w.Resource)
	return w
}

// springTrap does what a trap does before the write, and tells whether the write is still to be made.
func (w *writeExchange) springTrap() bool {
	t := w.proxy.trapBefore(w.Write)
	switch {
	case t == nil:
	case t.Action == Notice:
		w.Fault = Notice
		t.fire()
	case t.Action == Conflict:
		if w.proxy.admin.Touch(w.in.Context(), w.request.Ref) == nil {
			w.conflict = t
		} else {
			w.proxy.Arm(t)
		}
	case t.Action == Fail:
		w.Fault, w.Code = Fail, http.StatusInternalServerError
		w.proxy.changeRecord(func(r *record) { r.add(w.request, w.Write) })
		t.fire()
		w.refuse(apierrors.NewInternalError(errors.New("the storage did not take the write (an injected fault)")))
		return false
	}
	return true
}

// inspect records the server's answer, and returns the error that the client gets in its place.
func (w *writeExchange) inspect(response *http.Response) error {
	body, err := readBody(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	p, stored := w.proxy, metadataOf(body)
	w.Code = response.StatusCode
	if w.Verb == "create" && stored.Name != "" && w.Subresource == "" {
		w.Name = stored.Name
	}
	committed := w.Code < http.StatusMultipleChoices && w.committed(w.in.Context(), stored)
	w.request.Name = w.Name
	if w.isChatter {
		p.changeRecord(func(r *record) { r.addChatter(w.request.Ref, w.isLock, committed) })
		return nil
	}
	if committed {
		digest := digestOf(body)
		p.changeRecord(func(r *record) { w.Changed = !r.isHeartbeat(w.request, digest) })
	}
	t := w.trapOfAnswer()
	if t != nil {
		w.Fault = t.Action
	}
	if w.Fault == LoseAnswer {
		w.Code = http.StatusGatewayTimeout
	}
	p.changeRecord(func(r *record) { r.add(w.request, w.Write) })
	if w.Fault == Sever {
		p.Sever()
	}
	if t != nil {
		t.fire()
	}
	switch w.Fault {
	case LoseAnswer:
		return apierrors.NewTimeoutError("the request did not complete in time (an injected fault)", 0)
	case Sever:
		return errSevered()
	default:
		return nil
	}
}

// trapOfAnswer returns the trap that fires with the server's answer, or nil.
func (w *writeExchange) trapOfAnswer() *Trap {
	if w.conflict != nil {
		if w.Code == http.StatusConflict {
			return w.conflict
		}
		w.proxy.Arm(w.conflict)
	}
	if !w.Changed {
		return nil
	}
	return w.proxy.trapAfter(w.Write)
}

// committed tells whether a write that succeeded has made a revision.
func (w *writeExchange) committed(ctx context.Context, stored metav1.ObjectMeta) bool {
	revision, err := strconv.ParseInt(stored.ResourceVersion, 10, 64)
	// The answer to a write that removes an object need not have the revision of the removal.
	mayHaveGone := len(stored.Finalizers) == 0 && (stored.DeletionTimestamp != nil || w.request.isDelete())
	if err != nil || mayHaveGone {
		revision, err = w.proxy.admin.Revision(ctx)
	}
	return err != nil || revision > w.Before
}
