package owned

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/podstatus"
)

// Alarm is the clock of one pass. It remembers the earliest time at which one of its answers would change.
type Alarm struct {
	Now time.Time
	// Wait is how long after Now the next pass is due, or 0 if only a change calls for one.
	Wait time.Duration
}

// NewAlarm returns the clock of a pass that begins now.
func NewAlarm() *Alarm { return &Alarm{Now: time.Now()} }

// After asks for a pass when a positive time has gone by, at the latest.
func (a *Alarm) After(wait time.Duration) {
	if a.Wait == 0 || wait < a.Wait {
		a.Wait = wait
	}
}

// Reached reports whether a time has come. If not, it asks for a pass then.
func (a *Alarm) Reached(due time.Time) bool {
	wait := due.Sub(a.Now)
	if wait > 0 {
		a.After(wait)
	}
	return wait <= 0
}

// Elapsed is Reached for the time that lies some seconds after another.
func (a *Alarm) Elapsed(since metav1.Time, seconds int64) bool {
	return a.Reached(since.Add(Seconds(seconds)))
}

// Seconds converts a field's seconds. Those that would overflow become a century.
func Seconds(seconds int64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(seconds, century)) * time.Second
}

// IsNew reports whether an object was created in this second.
func (a *Alarm) IsNew(obj metav1.Object) bool {
	return obj.GetCreationTimestamp().Unix() == a.Now.Unix()
}

// Timestamp returns Now as an object stores it, in whole seconds.
func (a *Alarm) Timestamp() metav1.Time { return metav1.NewTime(a.Now.Truncate(time.Second)) }

// IsAvailable reports whether a Pod has been ready for long enough.
func (a *Alarm) IsAvailable(pod *corev1.Pod, minReadySeconds int32) bool {
	ready := podstatus.Condition(pod, corev1.PodReady)
	if ready == nil || ready.Status != corev1.ConditionTrue {
		return false
	}
	since := ready.LastTransitionTime
	return minReadySeconds == 0 || (!since.IsZero() && a.Elapsed(since, int64(minReadySeconds)))
}
