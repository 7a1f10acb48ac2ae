package audit

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"strconv"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/storage/commit"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/trace"
)

// Committer stands where every write passes. It stores the request's ID with each change, and records the changes
// that are not simply the outcome of their request: the steps of an undo or a transaction, and background work.
type Committer struct {
	Next     *commit.Committer
	Recorder *Recorder
}

// Commit is commit.Committer.Commit. It sets the AuditID of the batch's changes.
func (c Committer) Commit(ctx context.Context, batch store.Batch) ([]store.Record, error) {
	request := scopeOf(ctx)
	background := c.Recorder.Log != nil || c.Recorder.tracesBackground()
	// A request that began before the trace did has an ID and no entry, and its changes are not background work.
	background = background && (request.id == "" || request.entry != nil)
	if request.id == "" && background {
		request.id = newID()
	}
	for i := range batch {
		batch[i].AuditID = request.id
	}
	records, err := c.Next.Commit(ctx, batch)
	if err != nil || (request.entry == nil && !background) {
		return records, err
	}
	for i := range records {
		made := change{record: &records[i], subresource: batch[i].Subresource}
		switch entry := request.entry; {
		case entry != nil && entry.owns(made.record):
			entry.note(func() { entry.revision, entry.name = made.record.Revision, made.record.Name })
			if entry.arrival.Compound {
				made.request = entry
				c.Recorder.record(made)
			}
		case background:
			c.Recorder.record(made)
		}
	}
	return records, nil
}

// owns tells the caller's changes from those that the server commits with them, such as the usage of a quota.
func (e *Entry) owns(record *store.Record) bool {
	return e.acting != nil && record.User == e.acting.GetName()
}

// change is a committed change that is recorded by itself.
type change struct {
	record      *store.Record
	subresource string
	// request is nil for background work.
	request *Entry
}

func (r *Recorder) record(c change) {
	action := c.action()
	if len(r.listening()) > 0 {
		traced := c.traced(action)
		if c.request != nil {
			traced.HotLoop = r.loops.observe(traced, "")
		}
		r.publish(traced)
	}
	if r.Log == nil || (c.request != nil && c.request.logsSteps) {
		return
	}
	rule := r.Log.policy.EvaluatePolicyRule(action)
	if !logsStage(rule, auditinternal.StageResponseComplete) {
		return
	}
	logged := c.event(rule.Level, action)
	switch value := c.record.Value; {
	case rule.Level != auditinternal.LevelRequestResponse:
	case len(value) > MaxBodyBytes:
		logged.Annotations[truncatedAnnotation] = "true"
	case !gjson.ValidBytes(value): // the last state of a damaged object
	case rule.OmitManagedFields:
		logged.ResponseObject = withoutManagedFields(value)
	default:
		logged.ResponseObject = value
	}
	if c.request == nil {
		r.Log.add(logged)
	} else {
		c.request.logStep(logged)
	}
}

// logStep adds to the event of a step what it shares with its request, whose end then waits for it to be written.
func (e *Entry) logStep(step *event) {
	in := e.arrival.HTTP
	step.SourceIPs, step.UserAgent = sourceIPs(in), clip(in.UserAgent(), longestText)
	step.Annotations[stepOfAnnotation] = clip(in.URL.Path, longestURI)
	if e.impersonates() {
		step.ImpersonatedUser = new(userOf(e.acting))
	}
	e.note(func() { e.stepsWritten = e.recorder.Log.add(step) })
}

// action describes the change as the request that would have made it alone.
func (c change) action() authorizer.AttributesRecord {
	record := c.record
	resource := schema.ParseGroupResource(record.Resource)
	version, _ := schema.ParseGroupVersion(gjson.GetBytes(record.Value, "apiVersion").Str) // a damaged object has none
	action := authorizer.AttributesRecord{
		User: &user.DefaultInfo{Name: record.User}, Verb: "update", ResourceRequest: true,
		APIGroup: resource.Group, APIVersion: version.Version, Resource: resource.Resource, Subresource: c.subresource,
		Namespace: record.Namespace, Name: record.Name,
	}
	if c.request != nil {
		action.User = c.request.authenticated
	}
	switch {
	case record.Op == store.Created:
		action.Verb = "create"
	case record.Op == store.Deleted, record.Verb == "delete":
		action.Verb = "delete"
	case record.Verb == "patch":
		action.Verb = "patch"
	}
	return action
}

func (c change) code() int {
	if c.record.Op == store.Created {
		return http.StatusCreated
	}
	return http.StatusOK
}

func (c change) source() trace.Source {
	if c.request == nil {
		return trace.Background
	}
	return trace.Step
}

func (c change) traced(action authorizer.AttributesRecord) *trace.Request {
	record := c.record
	traced := &trace.Request{
		ID: record.AuditID, Time: record.Time, Source: c.source(), User: own(record.User),
		Impersonator: own(record.Impersonator), Agent: record.Manager,
		Action: actionOf(action), Code: c.code(), Revision: record.Revision,
	}
	if c.request != nil {
		traced.Agent = c.request.arrival.Agent
	}
	return traced
}

func (c change) event(level auditinternal.Level, action authorizer.AttributesRecord) *event {
	record := c.record
	made := newEvent(level, auditinternal.StageResponseComplete, record.AuditID, record.Time, action)
	made.StageTimestamp = made.RequestReceivedTimestamp
	made.RequestURI, made.User, made.UserAgent = pathOf(action), userOf(action.User), record.Manager
	made.ObjectRef.UID, made.ObjectRef.ResourceVersion = record.UID, strconv.FormatInt(record.Revision, 10)
	made.ResponseStatus = &metav1.Status{Code: int32(c.code())}
	made.Annotations = map[string]string{sourceAnnotation: string(c.source())}
	if record.Cause != "" {
		made.Annotations["coracle.dev/cause"] = record.Cause
	}
	return made
}

func pathOf(a authorizer.AttributesRecord) string {
	prefix := path.Join("/api", cmp.Or(a.APIVersion, "v1"))
	if a.APIGroup != "" {
		prefix = path.Join("/apis", a.APIGroup, cmp.Or(a.APIVersion, "v1"))
	}
	if a.Namespace != "" {
		prefix = path.Join(prefix, "namespaces", a.Namespace)
	}
	return path.Join(prefix, a.Resource, a.Name, a.Subresource)
}
