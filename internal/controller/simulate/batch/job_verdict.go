package batch

import (
	"fmt"
	"iter"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/podstatus"
)

// judge adds the condition that says how the Job will end, if that has become clear. A failure comes before a success.
func (r *run) judge() {
	if r.verdict() != nil {
		return
	}
	if reason, message := r.whyFailed(); reason != "" {
		r.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, reason, message)
	} else if reason, message := r.whySucceeded(); reason != "" {
		r.setCondition(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, reason, message)
	}
}

func (r *run) whyFailed() (reason, message string) {
	for _, pod := range r.pods {
		if r.spec.PodFailurePolicy == nil || !r.hasFailed(pod) {
			continue
		}
		if action, why := r.matchFailurePolicy(pod); action == batchv1.PodFailurePolicyActionFailJob {
			return batchv1.JobReasonPodFailurePolicy, why
		}
	}
	failedIndexes := r.failedIndexes.count()
	switch deadline := r.spec.ActiveDeadlineSeconds; {
	case r.failed > int(*r.spec.BackoffLimit) || r.hasRestartedTooOften():
		return batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit"
	case deadline != nil && !*r.spec.Suspend && r.alarm.Elapsed(*r.status.StartTime, *deadline):
		return batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline"
	case r.spec.MaxFailedIndexes != nil && failedIndexes > int(*r.spec.MaxFailedIndexes):
		return batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes"
	case failedIndexes > 0 && failedIndexes+r.succeeded >= int(*r.spec.Completions):
		return batchv1.JobReasonFailedIndexes, "Job has failed indexes"
	}
	return "", ""
}

// hasRestartedTooOften holds the Pods that restart their containers, and so never fail, to the back-off limit.
func (r *run) hasRestartedTooOften() bool {
	if r.spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return false
	}
	restarts := 0
	for _, pod := range r.pods {
		if podstatus.HasEnded(pod) {
			continue
		}
		for status := range containerStatuses(pod) {
			restarts += int(status.RestartCount)
		}
	}
	return restarts >= max(int(*r.spec.BackoffLimit), 1)
}

func (r *run) whySucceeded() (reason, message string) {
	if policy := r.spec.SuccessPolicy; policy != nil && r.succeeded > 0 {
		if i := slices.IndexFunc(policy.Rules, r.meets); i >= 0 {
			return batchv1.JobReasonSuccessPolicy, fmt.Sprintf("Matched rules at index %d", i)
		}
	}
	// Without completions, the Pods share a queue of work, and the first success means that it is empty.
	needed := 1
	if r.spec.Completions != nil {
		needed = int(*r.spec.Completions)
	}
	if r.succeeded >= needed && len(r.active) == 0 {
		return batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods"
	}
	return "", ""
}

func (r *run) meets(rule batchv1.SuccessPolicyRule) bool {
	succeeded := r.succeeded
	if rule.SucceededIndexes != nil {
		required := parseIndexes(*rule.SucceededIndexes, int(*r.spec.Completions))
		succeeded = required.shared(r.completed)
		if succeeded > 0 && succeeded == required.count() {
			return true
		}
	}
	return rule.SucceededCount != nil && succeeded >= int(*rule.SucceededCount)
}

// countsAsFailure reports whether a failed Pod counts towards the back-off limits.
func (r *run) countsAsFailure(pod *corev1.Pod) bool {
	action, _ := r.matchFailurePolicy(pod)
	return action != batchv1.PodFailurePolicyActionIgnore
}

// matchFailurePolicy returns the action of the first rule that matches a Pod, and a message that says why it does.
func (r *run) matchFailurePolicy(pod *corev1.Pod) (_ batchv1.PodFailurePolicyAction, why string) {
	if r.spec.PodFailurePolicy == nil {
		return batchv1.PodFailurePolicyActionCount, ""
	}
	for i, rule := range r.spec.PodFailurePolicy.Rules {
		if match := matchRule(&rule, pod); match != "" {
			return rule.Action, fmt.Sprintf("%s matching %s rule at index %d", match, rule.Action, i)
		}
	}
	return batchv1.PodFailurePolicyActionCount, ""
}

// matchRule describes what a rule matches in a Pod. It returns the empty string if that is nothing.
func matchRule(rule *batchv1.PodFailurePolicyRule, pod *corev1.Pod) string {
	for _, pattern := range rule.OnPodConditions {
		if c := podstatus.Condition(pod, pattern.Type); c != nil && c.Status == pattern.Status {
			return fmt.Sprintf("Pod %s has condition %s", cluster.KeyOf(pod), c.Type)
		}
	}
	codes := rule.OnExitCodes
	if codes == nil {
		return ""
	}
	for status := range containerStatuses(pod) {
		ended := status.State.Terminated
		if ended == nil || ended.ExitCode == 0 || (codes.ContainerName != nil && *codes.ContainerName != status.Name) {
			continue
		}
		if slices.Contains(codes.Values, ended.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
			return fmt.Sprintf("Container %s for pod %s failed with exit code %d",
				status.Name, cluster.KeyOf(pod), ended.ExitCode)
		}
	}
	return ""
}

// containerStatuses yields the statuses of a Pod's containers, and then those of its init containers.
func containerStatuses(pod *corev1.Pod) iter.Seq[*corev1.ContainerStatus] {
	return func(yield func(*corev1.ContainerStatus) bool) {
		for _, statuses := range [...][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
			for i := range statuses {
				if !yield(&statuses[i]) {
					return
				}
			}
		}
	}
}
