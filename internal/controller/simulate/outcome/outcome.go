// Package outcome reads what a user wants to become of a simulated Pod: from its annotation, or from the server's rules.
package outcome

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/simulated"
)

// Fate is what becomes of a Pod.
type Fate string

// The fates, as users write them.
const (
	Ready     Fate = "ready"
	Succeed   Fate = "succeed"
	Fail      Fate = "fail"
	Crash     Fate = "crash"
	Unready   Fate = "unready"
	PullError Fate = "pull-error"
	Pending   Fate = "pending"
)

// Outcome is a fate, and how long it takes to come.
type Outcome struct {
	Fate  Fate
	Delay time.Duration
}

// String returns the outcome as Parse reads it.
func (o Outcome) String() string {
	if o.Delay == 0 {
		return string(o.Fate)
	}
	return fmt.Sprintf("%s after %v", o.Fate, o.Delay)
}

// Parse reads an outcome such as "fail" or "fail after 2s". The delay can also follow a colon or a comma.
func Parse(text string) (Outcome, error) {
	const longest = 64
	if len(text) > longest {
		return Outcome{}, fmt.Errorf("an outcome has at most %d characters", longest)
	}
	words := strings.Fields(strings.NewReplacer(":", " ", ",", " ").Replace(text))
	if len(words) == 3 && words[1] == "after" {
		words = slices.Delete(words, 1, 2)
	}
	fates := []Fate{Ready, Succeed, Fail, Crash, Unready, PullError, Pending}
	if len(words) == 0 || len(words) > 2 || !slices.Contains(fates, Fate(words[0])) {
		return Outcome{}, fmt.Errorf("there is no outcome %q; use ready, succeed, fail, crash, unready, pull-error "+
			`or pending, with a delay if you want one, as in "fail after 2s"`, text)
	}
	parsed := Outcome{Fate: Fate(words[0])}
	if len(words) == 1 {
		return parsed, nil
	}
	delay, err := time.ParseDuration(words[1])
	if err != nil || delay < 0 {
		return Outcome{}, fmt.Errorf("the delay in %q must be a time such as 500ms, 2s or 1m", text)
	}
	parsed.Delay = delay
	return parsed, nil
}

// Of returns a Pod's outcome: that of its annotation, else that of the first rule that selects it, else the default.
func (r Rules) Of(pod *corev1.Pod) (Outcome, error) {
	if text, stated := pod.Annotations[simulated.OutcomeAnnotation]; stated {
		return Parse(text)
	}
	for _, rule := range r {
		if rule.selects(pod) {
			return rule.outcome, nil
		}
	}
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		return Outcome{Fate: Ready}, nil
	}
	return Outcome{Fate: Succeed}, nil
}
