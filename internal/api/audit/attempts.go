package audit

import (
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/trace"
)

// Attempt is a step of a transaction that has stored nothing, and so does not pass the Committer: it has failed, is
// part of a dry run, only reads, or writes what was there.
type Attempt struct {
	Action authorizer.AttributesRecord
	DryRun bool
	// Failure is nil if the step has succeeded.
	Failure *metav1.Status
	// Conflict is the write that the step has lost to, or nil.
	Conflict *trace.Write
	// MentionsSecret is set if the step's body may hold a Secret, whatever its kind.
	MentionsSecret bool
}

// Attempted passes a step to the trace. The audit log gets it from Steps.
func (e *Entry) Attempted(a Attempt) {
	if !e.Traced() {
		return
	}
	step := &trace.Request{
		ID: e.id, Time: time.Now(), Source: trace.Step, Agent: e.arrival.Agent, Action: actionOf(a.Action),
		DryRun: a.DryRun, Code: http.StatusOK, Conflict: a.Conflict,
		Unchanged: a.Failure == nil && !a.DryRun && a.Action.Verb != "get",
	}
	step.User, step.Impersonator = e.users()
	if failure := a.Failure; failure != nil {
		step.Code, step.Message = int(failure.Code), own(failure.Message)
		e.note(func() {
			step.Missing = e.missingRight(step.Code)
			if (a.MentionsSecret || e.readsSecret || holdsSecrets(a.Action)) && !givesOnlyNames(failure) {
				step.Message = withheld
			}
		})
	}
	step.HotLoop = e.recorder.loops.observe(step, "")
	e.recorder.publish(step)
}
