package audit

import (
	"context"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/trace"
)

// Steps has an entry for each step of one try at a transaction, which the policy judges as the request that the step
// stands for. The committed changes alone would not do: a dry run, or a patch that changes nothing, still reads its object.
// It is nil if there is no audit log, and then its methods do nothing.
type Steps struct {
	request *Entry
	taken   []*Entry
	// unflushed is the size of the objects that have been logged since the last wait for the log.
	unflushed int
}

// Steps begins a try at a transaction. From then on the Committer leaves the request's changes out of the log.
func (e *Entry) Steps(dryRun bool) *Steps {
	e.note(func() { e.dryRun, e.logsSteps = dryRun, true })
	if e == nil || e.recorder.Log == nil {
		return nil
	}
	return &Steps{request: e}
}

// Begin returns the context of the next step, in which that must be authorized and carried out.
// If it fails, the log is out of order and the step must not be taken.
func (s *Steps) Begin(ctx context.Context, action authorizer.AttributesRecord) (context.Context, error) {
	if s == nil {
		return ctx, nil
	}
	request, log := s.request, s.request.recorder.Log
	step := &Entry{
		recorder: request.recorder, id: request.id, arrival: request.arrival, stepOf: request,
		authenticated: request.authenticated, acting: request.acting,
	}
	step.arrival.Action, step.arrival.Time = action, time.Now()
	action.User = request.authenticated
	step.rule = log.policy.EvaluatePolicyRule(action)
	if len(s.taken) > 0 {
		step.annotationBytes = s.taken[len(s.taken)-1].annotationBytes // all steps share one bound
	}
	s.taken = append(s.taken, step)
	if log.mode == modeStrict && step.Logs(auditinternal.LevelMetadata) && log.Failing() {
		return ctx, errNotLogged
	}
	return context.WithValue(ctx, scopeKey{}, &scope{id: step.id, entry: step}), nil
}

// StepEnd is what became of a step.
type StepEnd struct {
	// Outcome is the value of the annotation coracle.dev/outcome.
	Outcome string
	// Status has the code, and the rest of a refusal.
	Status metav1.Status
	// Object is the JSON of the step's answer, if it has one.
	Object []byte
}

// End logs each step that has begun, once the transaction's outcome is known.
func (s *Steps) End(endOf func(index int) StepEnd) {
	if s == nil {
		return
	}
	for i, step := range s.taken {
		if logsStage(step.rule, auditinternal.StageResponseComplete) {
			s.log(step, endOf(i))
		}
	}
}

func (s *Steps) log(step *Entry, end StepEnd) {
	step.code, step.status = int(end.Status.Code), &end.Status
	stated := gjson.GetManyBytes(end.Object, "metadata.name", "metadata.uid", "metadata.resourceVersion")
	step.sent = objectRef{Name: stated[0].Str, UID: stated[1].Str, ResourceVersion: stated[2].Str}
	if step.Logs(auditinternal.LevelRequestResponse) {
		step.responseObject = step.bounded(step.Trim(end.Object))
	}
	made := step.event(auditinternal.StageResponseComplete)
	made.RequestURI = clip(pathOf(step.arrival.Action), longestURI)
	if s.request.dryRun {
		made.RequestURI += "?dryRun=All"
	}
	delete(made.Annotations, methodAnnotation)
	made.Annotations[sourceAnnotation] = string(trace.Step)
	made.Annotations[stepOfAnnotation] = clip(step.arrival.HTTP.URL.Path, longestURI)
	made.Annotations["coracle.dev/outcome"] = end.Outcome
	// The objects of one transaction can be larger than the log's buffer, which drops what does not fit.
	s.unflushed += len(made.ResponseObject)
	written := step.recorder.Log.add(made)
	s.request.note(func() { s.request.stepsWritten = written })
	if s.unflushed > bufferBytes/8 {
		s.unflushed = 0
		step.recorder.Log.await(context.Background(), written)
	}
}

// whole returns the entry that the trace has, which for a step is that of its request.
func (e *Entry) whole() *Entry {
	if e != nil && e.stepOf != nil {
		return e.stepOf
	}
	return e
}
