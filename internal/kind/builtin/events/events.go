// Package events defines the kinds of the API group events.k8s.io.
// It also has the core group's Event, which is another version of the same objects.
package events

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// referenceFields returns the selectable fields of an Event, whose object has another name in each API.
func referenceFields(object string, more map[string]string) map[string]string {
	for _, name := range []string{"kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath"} {
		more[object+"."+name] = ""
	}
	more["reason"], more["type"] = "", ""
	return more
}

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{eventKind()}
}

// CoreKind returns the Event of the core group, which is the storage version.
func CoreKind() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "events",
		ShortNames: []string{"ev"},
		Namespaced: true,
		Fields: referenceFields("involvedObject", map[string]string{
			"reportingComponent": "",
			"source":             "source.component,reportingComponent",
		}),
	}, func(env define.Environment) define.Behavior[corev1.Event] {
		return define.Behavior[corev1.Event]{
			ValidateName:    define.PathSegmentName,
			PlainFinalizers: true,
			Lifetime:        env.EventLifetime,
			CreateOnUpdate:  true,
			Columns:         eventColumns(func(e *corev1.Event) *corev1.Event { return e }),
			Validate: func(_ context.Context, check *define.Checker, event, _ *corev1.Event) {
				validateEvent(check, event, "reportingComponent")
			},
			OtherVersion: define.NewOtherVersion(eventsv1.SchemeGroupVersion, nil, fromCoreEvent, toCoreEvent),
		}
	})
}

func eventKind() define.Row {
	return define.Kind(define.Names{
		Version:    eventsv1.SchemeGroupVersion,
		Resource:   "events",
		ShortNames: []string{"ev"},
		Namespaced: true,
		Fields:     referenceFields("regarding", map[string]string{"reportingController": ""}),
	}, func(env define.Environment) define.Behavior[eventsv1.Event] {
		return define.Behavior[eventsv1.Event]{
			Lifetime:       env.EventLifetime,
			CreateOnUpdate: true,
			Columns:        eventColumns(toCoreEvent),
			Validate:       validateStrictly,
			OtherVersion:   define.NewOtherVersion(corev1.SchemeGroupVersion, nil, toCoreEvent, fromCoreEvent),
		}
	}).StoredAs("events", corev1.SchemeGroupVersion.WithKind("Event"))
}

func toCoreEvent(e *eventsv1.Event) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:          e.ObjectMeta,
		InvolvedObject:      e.Regarding,
		Related:             e.Related,
		Reason:              e.Reason,
		Message:             e.Note,
		Type:                e.Type,
		Action:              e.Action,
		EventTime:           e.EventTime,
		Series:              (*corev1.EventSeries)(e.Series),
		ReportingController: e.ReportingController,
		ReportingInstance:   e.ReportingInstance,
		Source:              e.DeprecatedSource,
		FirstTimestamp:      e.DeprecatedFirstTimestamp,
		LastTimestamp:       e.DeprecatedLastTimestamp,
		Count:               e.DeprecatedCount,
	}
}

func fromCoreEvent(e *corev1.Event) *eventsv1.Event {
	return &eventsv1.Event{
		ObjectMeta:               e.ObjectMeta,
		Regarding:                e.InvolvedObject,
		Related:                  e.Related,
		Reason:                   e.Reason,
		Note:                     e.Message,
		Type:                     e.Type,
		Action:                   e.Action,
		EventTime:                e.EventTime,
		Series:                   (*eventsv1.EventSeries)(e.Series),
		ReportingController:      e.ReportingController,
		ReportingInstance:        e.ReportingInstance,
		DeprecatedSource:         e.Source,
		DeprecatedFirstTimestamp: e.FirstTimestamp,
		DeprecatedLastTimestamp:  e.LastTimestamp,
		DeprecatedCount:          e.Count,
	}
}

func eventColumns[T any](core func(*T) *corev1.Event) []define.Column[T] {
	of := func(name string, cell func(*corev1.Event) string) define.Column[T] {
		return define.TextColumn(name, func(obj *T) string { return cell(core(obj)) })
	}
	first := func(e *corev1.Event) metav1.Time { return cmp.Or(e.FirstTimestamp, metav1.Time(e.EventTime)) }
	return []define.Column[T]{
		define.TimedColumn("Last Seen", func(obj *T) any {
			e := core(obj)
			if e.Series != nil {
				return define.Age(metav1.Time(e.Series.LastObservedTime))
			}
			return define.Age(cmp.Or(e.LastTimestamp, first(e)))
		}),
		of("Type", func(e *corev1.Event) string { return e.Type }),
		of("Reason", func(e *corev1.Event) string { return e.Reason }),
		of("Object", func(e *corev1.Event) string {
			return strings.TrimSuffix(strings.ToLower(e.InvolvedObject.Kind)+"/"+e.InvolvedObject.Name, "/")
		}),
		of("Subobject", func(e *corev1.Event) string { return e.InvolvedObject.FieldPath }).Wide(),
		of("Source", func(e *corev1.Event) string {
			return strings.TrimSuffix(cmp.Or(e.Source.Component, e.ReportingController)+", "+
				cmp.Or(e.Source.Host, e.ReportingInstance),
				", ")
		}).Wide(),
		of("Message", func(e *corev1.Event) string { return strings.TrimSpace(e.Message) }),
		define.TimedColumn("First Seen", func(obj *T) any { return define.Age(first(core(obj))) }).Wide(),
		define.IntColumn("Count", func(obj *T) int32 {
			if series := core(obj).Series; series != nil {
				return series.Count
			}
			return cmp.Or(core(obj).Count, 1)
		}).WithType("string").Wide(),
		define.NameColumn[T]().Wide(),
	}
}
