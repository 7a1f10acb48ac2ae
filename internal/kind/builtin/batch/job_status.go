package batch

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// hasCondition reports whether a condition of the Job is true.
func hasCondition(j *batchv1.Job, of batchv1.JobConditionType) bool {
	return conditionIs(j, of, corev1.ConditionTrue)
}

func conditionIs(j *batchv1.Job, of batchv1.JobConditionType, status corev1.ConditionStatus) bool {
	return slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == of && c.Status == status
	})
}

func isFinished(j *batchv1.Job) bool {
	return hasCondition(j, batchv1.JobComplete) || hasCondition(j, batchv1.JobFailed)
}

func validateJobStatus(_ context.Context, check *define.Checker, j, old *batchv1.Job) {
	check = check.At("status")
	validatePodCounts(check, j, old)
	validateUncountedPods(check.At("uncountedTerminatedPods"), j)
	validateJobConditions(check.At("conditions"), j, old)
	validateCompletionTime(check.At("completionTime"), j, old)
	validateStartTime(check.At("startTime"), j, old)
	validateStatusIndexes(check, j, old)
}

func validatePodCounts(check *define.Checker, j, old *batchv1.Job) {
	status := &j.Status
	define.NonNegative(check.At("active"), &status.Active)
	define.NonNegative(check.At("succeeded"), &status.Succeeded)
	define.NonNegative(check.At("failed"), &status.Failed)
	define.NonNegative(check.At("ready"), status.Ready)
	define.NonNegative(check.At("terminating"), status.Terminating)
	if isFinished(j) && status.Active > 0 {
		check.At("active").Invalid(status.Active, "active>0 is invalid for finished job")
	}
	if isFinished(j) && ptr.Deref(status.Terminating, 0) > 0 {
		check.At("terminating").Invalid(*status.Terminating, "terminating>0 is invalid for finished job")
	}
	if status.Ready != nil && *status.Ready > status.Active {
		check.At("ready").Invalid(*status.Ready, "cannot set more ready pods than active")
	}
	if status.Failed < old.Status.Failed {
		check.At("failed").Invalid(status.Failed, "cannot decrease the failed counter")
	}
	// An elastic Job can be scaled down, and then forgets the successes of the indexes that it loses.
	elastic := isIndexed(&j.Spec) && ptr.Equal(j.Spec.Completions, j.Spec.Parallelism)
	if status.Succeeded < old.Status.Succeeded && !elastic {
		check.At("succeeded").Invalid(status.Succeeded, "cannot decrease the succeeded counter")
	}
}

func validateUncountedPods(check *define.Checker, j *batchv1.Job) {
	uncounted := j.Status.UncountedTerminatedPods
	if uncounted == nil {
		return
	}
	seen := map[types.UID]bool{}
	validateUIDs := func(at *define.Checker, uids []types.UID) {
		for i, uid := range uids {
			if uid == "" {
				at.Index(i).Invalid(uid, "must not be empty")
			} else {
				define.Unique(at.Index(i), seen, uid)
			}
		}
	}
	validateUIDs(check.At("succeeded"), uncounted.Succeeded)
	validateUIDs(check.At("failed"), uncounted.Failed)
	if isFinished(j) && len(uncounted.Succeeded)+len(uncounted.Failed) > 0 {
		check.Invalid(uncounted, "must be empty for finished job")
	}
}

// validateJobConditions holds a Job to one of two ways: SuccessCriteriaMet and then Complete,
// or FailureTarget and then Failed. It cannot turn back.
func validateJobConditions(check *define.Checker, j, old *batchv1.Job) {
	refuse := func(format string, conditions ...any) {
		check.Invalid(field.OmitValueType{}, fmt.Sprintf(format, conditions...))
	}
	succeeding := []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
	failing := []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
	for _, success := range succeeding {
		for _, failure := range failing {
			if hasCondition(j, success) && hasCondition(j, failure) {
				refuse("cannot set %s=True and %s=true conditions", success, failure)
			}
		}
	}
	for _, way := range [][]batchv1.JobConditionType{succeeding, failing} {
		if interim, final := way[0], way[1]; hasCondition(j, final) && !hasCondition(j, interim) {
			refuse("cannot set %s=True condition without the %s=true condition", final, interim)
		}
		for _, of := range way {
			if hasCondition(old, of) && !hasCondition(j, of) {
				refuse("cannot disable the terminal %s=True condition", of)
			}
		}
	}
}

func validateCompletionTime(check *define.Checker, j, old *batchv1.Job) {
	at, was, complete := j.Status.CompletionTime, old.Status.CompletionTime, hasCondition(j, batchv1.JobComplete)
	switch {
	case at == nil && complete:
		check.Required("completionTime is required for Complete jobs")
	case at == nil:
	case !complete:
		check.Invalid(at, "cannot set completionTime when there is no Complete=True condition")
	case at.Before(j.Status.StartTime):
		check.Invalid(at, "must be equal to or after `startTime`")
	case was != nil && !at.Equal(was):
		check.Invalid(at, "field is immutable")
	}
}

func validateStartTime(check *define.Checker, j, old *batchv1.Job) {
	at, was, suspended := j.Status.StartTime, old.Status.StartTime, *j.Spec.Suspend
	// A suspended Job with nothing to do completes without ever starting.
	mayNeverStart := suspended && ptr.Deref(j.Spec.Completions, 1) == 0
	if at == nil && isFinished(j) && !mayNeverStart {
		check.Required("startTime is required for finished job")
	}
	resumes := hasCondition(old, batchv1.JobSuspended) && conditionIs(j, batchv1.JobSuspended, corev1.ConditionFalse)
	if was != nil && !at.Equal(was) && !suspended && !resumes {
		check.Required("startTime cannot be removed or changed for unsuspended job")
	}
}

// validateStatusIndexes checks each list only when it changes, as scaling a Job down leaves indexes that are too large.
func validateStatusIndexes(check *define.Checker, j, old *batchv1.Job) {
	status, completions := &j.Status, ptr.Deref(j.Spec.Completions, 0)
	if status.CompletedIndexes != old.Status.CompletedIndexes {
		at := check.At("completedIndexes")
		if status.CompletedIndexes != "" && !isIndexed(&j.Spec) {
			at.Invalid(status.CompletedIndexes, requiresIndexed)
		} else {
			validateIndexes(at, status.CompletedIndexes, completions)
		}
	}
	if status.FailedIndexes == nil {
		return
	}
	at := check.At("failedIndexes")
	if j.Spec.BackoffLimitPerIndex == nil {
		at.Invalid(*status.FailedIndexes, "requires the backoffLimitPerIndex to be set")
	} else if !ptr.Equal(status.FailedIndexes, old.Status.FailedIndexes) {
		validateIndexes(at, *status.FailedIndexes, completions)
	}
	completed, _ := parseIndexes(status.CompletedIndexes, int(completions))
	failed, _ := parseIndexes(*status.FailedIndexes, int(completions))
	if index, found := failed.firstShared(completed); found {
		at.Invalid(*status.FailedIndexes, fmt.Sprintf("the index %d is among the completedIndexes too", index))
	}
}
