package audit

import (
	"encoding/json"
	"maps"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/trace"
)

const (
	// maxRightsBytes leaves room for a transaction of a thousand steps.
	maxRightsBytes     = 512 << 10
	maxWebhookCalls    = 64
	maxAnnotationBytes = 256 << 10
)

const (
	methodAnnotation = "coracle.dev/method"
	sourceAnnotation = "coracle.dev/source"
	stepOfAnnotation = "coracle.dev/step-of"
)

// notes is what the parts of the server have told an Entry.
type notes struct {
	// identified is set once the request's own action has been decided, and admitted if that was allowed.
	identified, admitted bool
	// decision is RBAC's on the request's own action, or empty if RBAC was not asked.
	decision, reason string
	rights           []trace.Action
	knownRights      map[trace.Action]bool
	rightsBytes      int
	missing          *trace.Action
	policy           string
	webhooks         []trace.WebhookCall
	conflict         *trace.Write

	annotations     map[string]string
	annotationBytes int
	truncated       bool

	// sent has the metadata of the object in the request's body.
	sent                          objectRef
	requestObject, responseObject json.RawMessage
	status                        *metav1.Status
	// mentionsSecret is set if the request's body may hold a Secret, whatever its URL names.
	mentionsSecret bool
	// readsSecret is set if a Secret is the param of a policy that judges the request.
	readsSecret bool
	// dryRun is set if the request's body asks for one.
	dryRun               bool
	incomplete, panicked bool
	// stepsWritten is what Log.add has returned for the last step.
	stepsWritten <-chan struct{}
	// logsSteps is set for a transaction.
	logsSteps bool

	// revision and name are those of the request's last change.
	revision int64
	name     string
}

func (e *Entry) note(change func()) {
	if e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		change()
	}
}

// Decided notes RBAC's answer on a right that the request needs.
func (e *Entry) Decided(action authorizer.AttributesRecord, allowed bool, reason string) {
	if whole := e.whole(); whole != e {
		whole.Decided(action, allowed, reason)
		// The first decision of a step is on its own action.
		defer e.note(func() { e.identified, e.admitted = true, e.admitted || allowed })
	}
	e.note(func() {
		if !e.identified && action.Verb != "impersonate" {
			e.decision, e.reason = "forbid", reason
			if allowed {
				e.decision = "allow"
			}
		}
		switch {
		case allowed && e.traced:
			e.addRight(actionOf(action))
		case !allowed && e.missing == nil:
			e.missing = new(actionOf(action))
		}
	})
}

// missingRight returns the right whose lack explains an answer, or nil. Some admission plugins blame a field for that.
func (n *notes) missingRight(code int) *trace.Action {
	if code == http.StatusForbidden || code == http.StatusUnprocessableEntity {
		return n.missing
	}
	return nil
}

// Excused notes that the request goes on without the right that it was denied.
func (e *Entry) Excused() { e.note(func() { e.missing = nil }) }

func (n *notes) addRight(right trace.Action) {
	if n.knownRights[right] || n.rightsBytes > maxRightsBytes {
		return
	}
	if n.knownRights == nil {
		n.knownRights = map[trace.Action]bool{}
	}
	n.knownRights[right] = true
	n.rights = append(n.rights, right)
	n.rightsBytes += sizeOfAction(right)
}

// Traced reports whether the trace is going to have the request.
func (e *Entry) Traced() (traced bool) {
	e.note(func() { traced = e.traced })
	return traced
}

// DeniedBy notes the ValidatingAdmissionPolicy that refuses the request.
func (e *Entry) DeniedBy(policy string) {
	e = e.whole()
	e.note(func() { e.policy = policy })
}

// Called notes a call to a webhook.
func (e *Entry) Called(call trace.WebhookCall) {
	e = e.whole()
	e.note(func() {
		if e.traced && len(e.webhooks) < maxWebhookCalls {
			call.Name = clip(call.Name, longestText)
			e.webhooks = append(e.webhooks, call)
		}
	})
}

// LostTo notes the write that the request is in conflict with, or nil.
func (e *Entry) LostTo(first *trace.Write) { e.note(func() { e.conflict = first }) }

// MentionsSecret notes that the request's body may be a Secret that was sent to the URL of another kind.
func (e *Entry) MentionsSecret() { e.note(func() { e.mentionsSecret = true }) }

// ReadsSecret notes that a policy is given a Secret as its param, which its messages can quote.
func (e *Entry) ReadsSecret() {
	e = e.whole()
	e.note(func() { e.readsSecret = true })
}

// DryRun notes that the request's body asks for a dry run.
func (e *Entry) DryRun() { e.note(func() { e.dryRun = true }) }

// Incomplete notes that a part of the work has failed, although the answer has begun as a success.
func (e *Entry) Incomplete() { e.note(func() { e.incomplete = true }) }

// Panicked notes that the request has ended in a panic.
func (e *Entry) Panicked() { e.note(func() { e.panicked = true }) }

// Annotate adds an annotation to the request's audit events.
func (e *Entry) Annotate(key, value string) {
	if !e.Logs(auditinternal.LevelMetadata) {
		return
	}
	e.note(func() {
		growth := len(key) + len(value)
		if earlier, has := e.annotations[key]; has {
			growth = len(value) - len(earlier)
		}
		if e.annotationBytes+growth > maxAnnotationBytes {
			e.truncated = true
			return
		}
		if e.annotations == nil {
			e.annotations = map[string]string{}
		}
		e.annotations[key] = value
		e.annotationBytes += growth
	})
}

// Annotation returns the value of one of the request's annotations.
func (e *Entry) Annotation(key string) (value string) {
	e.note(func() { value = e.annotations[key] })
	return value
}

func (e *Entry) eventAnnotations() map[string]string {
	annotations := make(map[string]string, len(e.annotations)+2)
	maps.Copy(annotations, e.annotations)
	if e.decision != "" {
		annotations["authorization.k8s.io/decision"] = e.decision
		annotations["authorization.k8s.io/reason"] = e.reason
	}
	if e.truncated {
		annotations[truncatedAnnotation] = "true"
	}
	if e.incomplete {
		annotations["coracle.dev/incomplete"] = "true"
	}
	if e.arrival.Compound {
		annotations[methodAnnotation] = clip(e.arrival.HTTP.Method, longestText) // the verb does not tell a plan from an undo
	}
	return annotations
}
