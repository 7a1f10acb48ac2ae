package builtin

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// referenceFields returns the selectable fields of an Event, whose object has another name in each API.
func referenceFields(object string, more map[string]string) map[string]string {
	for _, name := range []string{"kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath"} {
		more[object+"."+name] = ""
	}
	more["reason"], more["type"] = "", ""
	return more
}

func coreEvents() row {
	return define(names{
		version: corev1.SchemeGroupVersion, resource: "events", short: []string{"ev"}, namespaced: true,
		fields: referenceFields("involvedObject", map[string]string{"reportingComponent": "", "source": "source.component,reportingComponent"}),
	}, func(env Environment) behavior[corev1.Event] {
		return behavior[corev1.Event]{
			name: pathName, lifetime: env.EventLifetime, createOnUpdate: true, columns: eventColumns(func(e *corev1.Event) *corev1.Event { return e }),
			validate: func(_ context.Context, check *checker, event, _ *corev1.Event) { validateEvent(check, event) },
			twin:     twinOf(eventsv1.SchemeGroupVersion, nil, fromCoreEvent, toCoreEvent),
		}
	})
}

func events() row {
	return define(names{
		version: eventsv1.SchemeGroupVersion, resource: "events", short: []string{"ev"}, namespaced: true,
		fields: referenceFields("regarding", map[string]string{"reportingController": ""}),
	}, func(env Environment) behavior[eventsv1.Event] {
		return behavior[eventsv1.Event]{
			lifetime: env.EventLifetime, createOnUpdate: true, columns: eventColumns(toCoreEvent), validate: validateNewEvent,
			twin: twinOf(corev1.SchemeGroupVersion, nil, toCoreEvent, fromCoreEvent),
		}
	}).storedAs("events", corev1.SchemeGroupVersion.WithKind("Event"))
}

func toCoreEvent(e *eventsv1.Event) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: e.ObjectMeta, InvolvedObject: e.Regarding, Related: e.Related, Reason: e.Reason, Message: e.Note, Type: e.Type, Action: e.Action,
		EventTime: e.EventTime, Series: (*corev1.EventSeries)(e.Series), ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		Source: e.DeprecatedSource, FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp, Count: e.DeprecatedCount,
	}
}

func fromCoreEvent(e *corev1.Event) *eventsv1.Event {
	return &eventsv1.Event{
		ObjectMeta: e.ObjectMeta, Regarding: e.InvolvedObject, Related: e.Related, Reason: e.Reason, Note: e.Message, Type: e.Type, Action: e.Action,
		EventTime: e.EventTime, Series: (*eventsv1.EventSeries)(e.Series), ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		DeprecatedSource: e.Source, DeprecatedFirstTimestamp: e.FirstTimestamp, DeprecatedLastTimestamp: e.LastTimestamp, DeprecatedCount: e.Count,
	}
}

func validateEvent(check *checker, event *corev1.Event) {
	about := event.InvolvedObject.Namespace
	fits := event.Namespace == cmp.Or(about, metav1.NamespaceDefault)
	if !event.EventTime.IsZero() {
		fits = about != "" || event.Namespace == metav1.NamespaceDefault || event.Namespace == metav1.NamespaceSystem
		check.at("reportingComponent").present(event.ReportingController)
		check.at("reportingComponent").invalid(event.ReportingController, validation.IsQualifiedName(event.ReportingController)...)
		check.at("reportingInstance").present(event.ReportingInstance)
		check.at("action").present(event.Action)
		check.at("reason").present(event.Reason)
		if len(event.Message) > 1024 {
			check.at("message").invalid("", "can have at most 1024 characters")
		}
	}
	if !fits {
		check.at("involvedObject", "namespace").invalid(about, "does not match event.namespace")
	}
}

// validateNewEvent has the stricter rules of the events API.
func validateNewEvent(_ context.Context, check *checker, event, old *eventsv1.Event) {
	validateEvent(check, toCoreEvent(event))
	if old != nil {
		for name, values := range map[string][2]any{
			"involvedObject": {event.Regarding, old.Regarding}, "reason": {event.Reason, old.Reason}, "message": {event.Note, old.Note},
			"type": {event.Type, old.Type}, "action": {event.Action, old.Action}, "related": {event.Related, old.Related},
			"eventTime":           {metav1.NewMicroTime(event.EventTime.Truncate(time.Microsecond)), old.EventTime},
			"reportingController": {event.ReportingController, old.ReportingController}, "reportingInstance": {event.ReportingInstance, old.ReportingInstance},
		} {
			check.at(name).immutable(values[0], values[1])
		}
		return
	}
	if event.EventTime.IsZero() {
		check.at("eventTime").required("")
	}
	if event.Type != corev1.EventTypeNormal && event.Type != corev1.EventTypeWarning {
		check.at("type").invalid("", "has invalid value: "+event.Type)
	}
	for name, set := range map[string]bool{
		"firstTimestamp": !event.DeprecatedFirstTimestamp.IsZero(), "lastTimestamp": !event.DeprecatedLastTimestamp.IsZero(),
		"count": event.DeprecatedCount != 0, "source": event.DeprecatedSource != corev1.EventSource{},
	} {
		if set {
			check.at(name).invalid("", "needs to be unset")
		}
	}
}

func eventColumns[T any](core func(*T) *corev1.Event) []column[T] {
	of := func(name string, cell func(*corev1.Event) string) column[T] {
		return text(name, func(obj *T) string { return cell(core(obj)) })
	}
	first := func(e *corev1.Event) metav1.Time { return cmp.Or(e.FirstTimestamp, metav1.Time(e.EventTime)) }
	return []column[T]{
		of("Last Seen", func(e *corev1.Event) string {
			if e.Series != nil {
				return since(metav1.Time(e.Series.LastObservedTime))
			}
			return since(cmp.Or(e.LastTimestamp, first(e)))
		}),
		of("Type", func(e *corev1.Event) string { return e.Type }),
		of("Reason", func(e *corev1.Event) string { return e.Reason }),
		of("Object", func(e *corev1.Event) string {
			return strings.TrimSuffix(strings.ToLower(e.InvolvedObject.Kind)+"/"+e.InvolvedObject.Name, "/")
		}),
		of("Subobject", func(e *corev1.Event) string { return e.InvolvedObject.FieldPath }).wide(),
		of("Source", func(e *corev1.Event) string {
			return strings.TrimSuffix(cmp.Or(e.Source.Component, e.ReportingController)+", "+cmp.Or(e.Source.Host, e.ReportingInstance), ", ")
		}).wide(),
		of("Message", func(e *corev1.Event) string { return strings.TrimSpace(e.Message) }),
		of("First Seen", func(e *corev1.Event) string { return since(first(e)) }).wide(),
		count("Count", func(obj *T) int32 {
			if series := core(obj).Series; series != nil {
				return series.Count
			}
			return max(1, core(obj).Count)
		}).typed("string").wide(),
		nameColumn[T]().wide(),
	}
}
