package controller

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/storage"
)

func (w *world) condition(of corev1.NamespaceConditionType) string {
	return w.field(namespace, "a", `status.conditions.#(type=="`+string(of)+`").message`)
}

func TestANamespaceCountsWhatIsLeft(t *testing.T) {
	w := runningWorld(t)
	w.fill(configMap, "c", 20, hold, "")
	w.delete(namespace, "a", background)
	for left := 20; left > 0; left-- {
		message := fmt.Sprintf("Some resources are remaining: configmaps. has %d resource instances", left)
		w.until(message, func() bool { return w.condition(corev1.NamespaceContentRemaining) == message })
		w.patch(configMap, fmt.Sprintf("c%05d", left-1), `"finalizers":null`)
	}
	w.untilGone(namespace, "a")
}

func TestARefusalKeepsOnlyItsOwnObjectInANamespace(t *testing.T) {
	w := runningWorld(t)
	w.fill(configMap, "c", 2*batchObjects+10, "", "")
	w.refused.Store("c00000")
	w.delete(namespace, "a", background)
	w.settle()
	want(t, "objects left", w.count(configMap), 1)
	want(t, "the failure", w.condition(corev1.NamespaceDeletionContentFailure),
		"Failed to delete all resource types, 1 remaining: refused")
	before := w.config.Cache.Latest().Revision()
	w.pass(slowestRetry)
	want(t, "the revision after a retry", w.config.Cache.Latest().Revision(), before)
	w.refused.Store("")
	w.untilGone(namespace, "a")
	w.wantNoWorkLeft()
}

func TestAnEmptyNamespaceThatStaysSaysThatItIsEmpty(t *testing.T) {
	w := runningWorld(t)
	w.create(namespace, "b", "", `"spec":{"finalizers":["example.com/hold"]}`)
	w.delete(namespace, "b", background)
	w.settle()
	want(t, "statuses", w.field(namespace, "b", "status.conditions.#.status"), `["False","False","False","False","False"]`)
}

func TestConditionsStaySmall(t *testing.T) {
	left, held := newRemainder(), tally{}
	for i := range 10 * maxListedFinalizers {
		obj := storedIn("a", fmt.Sprintf(`"finalizers":["example.com/f%d"]`, i))
		obj.Terminating = true
		left.note([]*storage.Object{obj}, &held)
		left.conclude(fmt.Sprint("r", i), tally{}, errors.New("refused"))
	}
	left.conclude("configmaps", held, nil)
	conditions := left.conditions()
	want(t, "failures", strings.Count(conditions[2].Message, "refused"), maxListedFailures)
	want(t, "finalizers", strings.Count(conditions[4].Message, "example.com"), maxListedFinalizers)
	want(t, "says that there are more", strings.HasSuffix(conditions[4].Message, ", and more"), true)
}

func TestATransitionTimeMovesOnlyWithItsStatus(t *testing.T) {
	first, second := time.Unix(1, 0), time.Unix(2, 0)
	conditions := mergeConditions(nil, newRemainder().conditions(), first)
	conditions = mergeConditions(conditions, (&remainder{failures: []error{errors.New("refused")}}).conditions(), second)
	var times []int64
	for _, each := range conditions {
		times = append(times, each.LastTransitionTime.Unix())
	}
	want(t, "times", times, []int{1, 1, 2, 1, 1})
}
