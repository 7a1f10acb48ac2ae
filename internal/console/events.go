package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// eventList has an object's Events, the latest first.
type eventList struct {
	Events []event `json:"events"`
	// More is set if the server has others.
	More bool `json:"more,omitempty"`
}

type event struct {
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Source  string    `json:"source"`
	Count   int32     `json:"count"`
	Time    time.Time `json:"time"`
}

func (x *call) listEvents(ctx context.Context) (*eventList, error) {
	namespace := x.query.Get("namespace")
	found, err := fetchAs[corev1.EventList](ctx, x.api.Get().AbsPath("/api/v1").
		NamespaceIfScoped(namespace, namespace != "").Resource("events").
		Param("fieldSelector", fields.OneTermEqualSelector("involvedObject.uid", x.query.Get("uid")).String()).
		Param("limit", "500"))
	if err != nil {
		return nil, err
	}
	list := &eventList{Events: []event{}, More: found.Continue != ""}
	for _, given := range found.Items {
		list.Events = append(list.Events, eventOf(given))
	}
	slices.SortStableFunc(list.Events, func(a, b event) int { return b.Time.Compare(a.Time) })
	return list, nil
}

// eventOf reads both the old fields of an Event and those of events.k8s.io.
func eventOf(given corev1.Event) event {
	series := cmp.Or(given.Series, &corev1.EventSeries{})
	times := []time.Time{
		given.CreationTimestamp.Time, given.LastTimestamp.Time, given.EventTime.Time, series.LastObservedTime.Time,
	}
	return event{
		Type:    given.Type,
		Reason:  given.Reason,
		Message: given.Message,
		Source:  cmp.Or(given.ReportingController, given.Source.Component),
		Count:   max(1, given.Count, series.Count),
		Time:    slices.MaxFunc(times, time.Time.Compare),
	}
}
