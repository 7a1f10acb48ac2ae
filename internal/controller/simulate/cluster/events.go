package cluster

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/controller"
	"github.com/coracle/coracle/internal/kind"
)

const (
	// maxWaitingEvents bounds the Events that are yet to be written. As on a cluster, further ones are dropped.
	// Normal ones get half of the room, so that they crowd out no warning.
	maxWaitingEvents = 1000
	maxMessageBytes  = 1024
)

// Reporter is the component that an Event names as its source, such as "replicaset-controller".
type Reporter struct {
	recorder  *recorder
	component string
}

// Reporter returns the reporter of a component.
func (c *Cluster) Reporter(component string) Reporter { return Reporter{c.events, component} }

// Normal records what has happened to an object from a table, in the background. It never blocks.
func (r Reporter) Normal(obj kind.Object, reason, format string, arguments ...any) {
	r.record(maxWaitingEvents/2, corev1.EventTypeNormal, obj, reason, format, arguments)
}

// Warning is Normal for what has gone wrong.
func (r Reporter) Warning(obj kind.Object, reason, format string, arguments ...any) {
	r.record(maxWaitingEvents, corev1.EventTypeWarning, obj, reason, format, arguments)
}

func (r Reporter) record(room int64, severity string, obj kind.Object, reason, format string, arguments []any) {
	if r.recorder.waiting.Load() >= room {
		return
	}
	message := fmt.Sprintf(format, arguments...)
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes-3], "") + "..."
	}
	apiVersion, kindName := obj.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	r.recorder.waiting.Add(1)
	r.recorder.queue.Add(&occurrence{
		about: corev1.ObjectReference{
			APIVersion: apiVersion, Kind: kindName, Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
		},
		component: r.component, severity: severity, reason: reason, message: message, at: metav1.Now(),
	})
}

// occurrence is an Event that is yet to be written.
type occurrence struct {
	about                                corev1.ObjectReference
	component, severity, reason, message string
	at                                   metav1.Time
}

// name is the same for each repeat, so that repeats are counted in one Event.
func (o *occurrence) name() string {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, o.about.UID, o.reason, o.message) // a hash takes any write
	suffix := fmt.Sprintf(".%016x", hash.Sum64())
	prefix := o.about.Name[:min(len(o.about.Name), validation.DNS1123SubdomainMaxLength-len(suffix))]
	return strings.TrimRight(prefix, ".-") + suffix
}

// recorder writes Events one at a time, which keeps them in order and leaves the server to other work.
type recorder struct {
	events  *Resource[*corev1.Event]
	queue   controller.Queue[*occurrence]
	waiting atomic.Int64
}

func newRecorder(c *Cluster) *recorder {
	r := &recorder{events: &Resource[*corev1.Event]{Writer: newWriter[corev1.Event](c, "events").As("")}}
	r.queue = controller.NewQueue(c.runner, "record an Event", 1, func(ctx context.Context, o *occurrence) (time.Duration, error) {
		defer r.waiting.Add(-1)
		// An Event is not worth a retry. The usual failure is that its namespace is being deleted.
		_ = r.write(ctx, o)
		return 0, nil
	})
	return r
}

func (r *recorder) write(ctx context.Context, o *occurrence) error {
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: cmp.Or(o.about.Namespace, metav1.NamespaceDefault), Name: o.name()},
		InvolvedObject: o.about, Type: o.severity, Reason: o.reason, Message: o.message,
		Source: corev1.EventSource{Component: o.component}, ReportingController: o.component,
		FirstTimestamp: o.at, LastTimestamp: o.at, Count: 1,
	}
	_, err := r.events.add(ctx, event)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	earlier, err := r.events.Get(ctx, KeyOf(event))
	if err != nil || earlier == nil {
		return err
	}
	return r.events.Update(ctx, earlier, func(live *corev1.Event) {
		live.Count++
		live.LastTimestamp = o.at
	})
}
