package events

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const (
	maxNameBytes    = 128
	maxMessageBytes = 1024
)

// validateEvent has the rules of both APIs. Errors have the core group's field names, but for that of the controller.
// An Event with no eventTime is of the older style, and needs none of the newer fields.
func validateEvent(check *define.Checker, event *corev1.Event, controllerField string) {
	about := event.InvolvedObject.Namespace
	fits := event.Namespace == cmp.Or(about, metav1.NamespaceDefault)
	if !event.EventTime.IsZero() {
		fits = about != "" || event.Namespace == metav1.NamespaceDefault || event.Namespace == metav1.NamespaceSystem
		check.At(controllerField).NotEmpty(event.ReportingController)
		check.At(controllerField).QualifiedName(event.ReportingController)
		requireShort(check.At("reportingInstance"), event.ReportingInstance)
		requireShort(check.At("action"), event.Action)
		requireShort(check.At("reason"), event.Reason)
		limitLength(check.At("message"), event.Message, maxMessageBytes)
	}
	if !fits {
		check.At("involvedObject", "namespace").Invalid(about, "does not match event.namespace")
	}
}

func requireShort(check *define.Checker, text string) {
	check.NotEmpty(text)
	limitLength(check, text, maxNameBytes)
}

func limitLength(check *define.Checker, text string, most int) {
	if len(text) > most {
		check.Invalid("", fmt.Sprintf("can have at most %d characters", most))
	}
}

// validateStrictly has the further rules of events.k8s.io.
func validateStrictly(_ context.Context, check *define.Checker, event, old *eventsv1.Event) {
	validateEvent(check, toCoreEvent(event), "reportingController")
	if series := event.Series; series != nil && (old == nil || !define.Equal(series, old.Series)) {
		if series.Count < 2 {
			check.At("series", "count").Invalid("", "should be at least 2")
		}
		if series.LastObservedTime.IsZero() {
			check.At("series", "lastObservedTime").Required("")
		}
	}
	if old != nil {
		validateOnlySeriesChanges(check, event, old)
		return
	}
	if event.EventTime.IsZero() {
		check.At("eventTime").Required("")
	}
	if event.Type != corev1.EventTypeNormal && event.Type != corev1.EventTypeWarning {
		check.At("type").Invalid("", "has invalid value: "+event.Type)
	}
	refuseDeprecated := func(name string, set bool) {
		if set {
			check.At(name).Invalid("", "needs to be unset")
		}
	}
	refuseDeprecated("firstTimestamp", !event.DeprecatedFirstTimestamp.IsZero())
	refuseDeprecated("lastTimestamp", !event.DeprecatedLastTimestamp.IsZero())
	refuseDeprecated("count", event.DeprecatedCount != 0)
	refuseDeprecated("source", event.DeprecatedSource != corev1.EventSource{})
}

func validateOnlySeriesChanges(check *define.Checker, event, old *eventsv1.Event) {
	check.At("involvedObject").Immutable(event.Regarding, old.Regarding)
	check.At("reason").Immutable(event.Reason, old.Reason)
	check.At("message").Immutable(event.Note, old.Note)
	check.At("source").Immutable(event.DeprecatedSource, old.DeprecatedSource)
	check.At("firstTimestamp").Immutable(event.DeprecatedFirstTimestamp, old.DeprecatedFirstTimestamp)
	check.At("lastTimestamp").Immutable(event.DeprecatedLastTimestamp, old.DeprecatedLastTimestamp)
	check.At("count").Immutable(event.DeprecatedCount, old.DeprecatedCount)
	check.At("type").Immutable(event.Type, old.Type)
	// Protobuf can carry nanoseconds, which are not stored.
	check.At("eventTime").Immutable(metav1.NewMicroTime(event.EventTime.Truncate(time.Microsecond)), old.EventTime)
	check.At("action").Immutable(event.Action, old.Action)
	check.At("related").Immutable(event.Related, old.Related)
	check.At("reportingController").Immutable(event.ReportingController, old.ReportingController)
	check.At("reportingInstance").Immutable(event.ReportingInstance, old.ReportingInstance)
}
