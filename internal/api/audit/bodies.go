package audit

import (
	"bytes"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
)

// MaxBodyBytes bounds the request's object in an event, and the answer's. A larger one is left out.
const MaxBodyBytes = 4 << 20

const truncatedAnnotation = "audit.k8s.io/truncated"

// LogsBodies reports whether the audit log takes the request's body, at LevelRequest, or the answer's too.
// It never does for a compound request, where that would get round a policy's rule for Secrets.
func (e *Entry) LogsBodies(level auditinternal.Level) bool {
	return e.Logs(level) && e.arrival.Action.ResourceRequest && !e.arrival.Compound
}

// Decoded notes the object of a create or an update, before the server has changed it.
func (e *Entry) Decoded(obj metav1.Object) {
	if e == nil || e.arrival.Compound {
		return
	}
	e.note(func() {
		e.sent = objectRef{
			Namespace: obj.GetNamespace(), Name: obj.GetName(),
			UID: string(obj.GetUID()), ResourceVersion: obj.GetResourceVersion(),
		}
	})
	if e.LogsBodies(auditinternal.LevelRequest) {
		data, _ := json.Marshal(obj) // it has just been decoded
		e.Received(e.Trim(data))
	}
}

// SentName returns the name of the object that Decoded was given.
func (e *Entry) SentName() (name string) {
	e.note(func() { name = e.sent.Name })
	return name
}

// Received notes the request's body, if that is JSON.
func (e *Entry) Received(data []byte) {
	if e.LogsBodies(auditinternal.LevelRequest) && json.Valid(data) {
		e.note(func() { e.requestObject = e.bounded(data) })
	}
}

// Returned notes the JSON of the answer.
func (e *Entry) Returned(data []byte) {
	if e.LogsBodies(auditinternal.LevelRequestResponse) {
		data = e.Trim(data)
		e.note(func() { e.responseObject = e.bounded(data) })
	}
}

// Truncated notes that the answer's body is left out of the log.
func (e *Entry) Truncated() { e.note(func() { e.truncated = true }) }

// ReturnedStatus notes an answer that is a Status.
func (e *Entry) ReturnedStatus(status metav1.Status) {
	if e == nil {
		return
	}
	e.note(func() { e.status = new(status) })
	if e.Logs(auditinternal.LevelRequestResponse) && !e.arrival.Compound {
		data, _ := json.Marshal(status) // it has only plain fields
		e.note(func() { e.responseObject = e.bounded(data) })
	}
}

func (n *notes) bounded(data []byte) json.RawMessage {
	if len(data) > MaxBodyBytes {
		n.truncated = true
		return nil
	}
	return data
}

// Trim returns the JSON of an object without its managedFields, if the policy omits those.
func (e *Entry) Trim(object []byte) []byte {
	if e == nil || !e.rule.OmitManagedFields {
		return object
	}
	return withoutManagedFields(object)
}

func withoutManagedFields(object []byte) []byte {
	if !bytes.Contains(object, []byte(`"managedFields"`)) {
		return object
	}
	var members, metadata map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || json.Unmarshal(members["metadata"], &metadata) != nil {
		return object
	}
	delete(metadata, "managedFields")
	// Both have just been parsed, so they can be encoded.
	members["metadata"], _ = json.Marshal(metadata)
	trimmed, _ := json.Marshal(members)
	return trimmed
}
