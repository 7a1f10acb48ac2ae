package certificates

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type conditionType = certificatesv1.RequestConditionType

// decisions are the conditions that only the approval subresource may write.
func decisions() []conditionType {
	return []conditionType{certificatesv1.CertificateApproved, certificatesv1.CertificateDenied}
}

// finalConditions are those that must be true, and can never be removed.
func finalConditions() []conditionType { return append(decisions(), certificatesv1.CertificateFailed) }

// positionsOf returns where a request has conditions of a type. A valid request has at most one.
func positionsOf(request *signingRequest, of conditionType) (positions []int) {
	for i, condition := range request.Status.Conditions {
		if condition.Type == of {
			positions = append(positions, i)
		}
	}
	return positions
}

func hasCondition(request *signingRequest, of conditionType) bool {
	return len(positionsOf(request, of)) > 0
}

// prepareSigningStatus undoes edits to a decision. Adding or removing one is left for validation to refuse.
func prepareSigningStatus(request, old *signingRequest) {
	for _, decision := range decisions() {
		now, before := positionsOf(request, decision), positionsOf(old, decision)
		if len(now) != len(before) {
			continue
		}
		for i := range now {
			request.Status.Conditions[now[i]] = old.Status.Conditions[before[i]]
		}
	}
	defaultConditionTimes(request, old)
}

func prepareApproval(request, old *signingRequest) {
	request.Spec, request.Status.Certificate = old.Spec, old.Status.Certificate
	defaultConditionTimes(request, old)
}

// defaultConditionTimes fills in missing times. A condition keeps its transition time while its status stays.
func defaultConditionTimes(request, old *signingRequest) {
	type state struct {
		of     conditionType
		status corev1.ConditionStatus
	}
	since := map[state]metav1.Time{}
	for _, condition := range old.Status.Conditions {
		since[state{condition.Type, condition.Status}] = condition.LastTransitionTime
	}
	now := metav1.Now()
	for i := range request.Status.Conditions {
		condition := &request.Status.Conditions[i]
		define.OrDefault(&condition.LastUpdateTime, now)
		define.OrDefault(&condition.LastTransitionTime, since[state{condition.Type, condition.Status}])
		define.OrDefault(&condition.LastTransitionTime, now)
	}
}

func validateSigningStatus(ctx context.Context, check *define.Checker, request, old *signingRequest) {
	validateConditions(ctx, check, request, old)
	for _, decision := range decisions() {
		if len(positionsOf(request, decision)) > len(positionsOf(old, decision)) {
			check.At("status", "conditions").Forbidden(
				fmt.Sprintf("only the approval subresource may add a condition of type %q", decision))
		}
	}
	at, certificate := check.At("status", "certificate"), request.Status.Certificate
	if len(old.Status.Certificate) > 0 && !bytes.Equal(certificate, old.Status.Certificate) {
		at.Forbidden("an issued certificate may not be changed")
	}
	if len(certificate) == 0 {
		return
	}
	if _, err := parseCertificates(certificate); err != nil {
		at.Invalid(omitted, err.Error())
	}
}

func validateConditions(_ context.Context, check *define.Checker, request, old *signingRequest) {
	check = check.At("status", "conditions")
	seen := map[conditionType]bool{}
	for i, condition := range request.Status.Conditions {
		at := check.Index(i)
		at.At("type").NotEmpty(string(condition.Type))
		define.Unique(at.At("type"), seen, condition.Type)
		allowed := []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue, corev1.ConditionUnknown}
		if slices.Contains(finalConditions(), condition.Type) {
			allowed = []corev1.ConditionStatus{corev1.ConditionTrue}
		}
		if at.At("status").NotEmpty(string(condition.Status)) {
			define.OneOf(at.At("status"), condition.Status, allowed...)
		}
	}
	if seen[certificatesv1.CertificateApproved] && seen[certificatesv1.CertificateDenied] {
		check.Invalid(decisions(), "Approved and Denied conditions are mutually exclusive")
	}
	for _, final := range finalConditions() {
		if hasCondition(old, final) && !seen[final] {
			check.Forbidden(fmt.Sprintf("a condition of type %q may not be removed", final))
		}
	}
}
