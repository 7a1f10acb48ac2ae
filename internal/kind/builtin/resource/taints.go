package resource

import (
	"context"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func taintRules(define.Environment) define.Behavior[taintRule] {
	return define.Behavior[taintRule]{
		Generation:     true,
		Defaults:       func(rule *taintRule) { defaultTaint(&rule.Spec.Taint) },
		Prepare:        restartChangedTaint,
		Validate:       validateTaintRule,
		PrepareStatus:  func(rule, old *taintRule) { metav1.ResetObjectMetaForStatus(rule, old) },
		ValidateStatus: validateTaintRuleStatus,
		StatusIgnores:  []string{"metadata"},
		Deletion:       define.DeleteReturnsObject(),
		Columns: define.WithNameAndAge(
			define.TextColumn("Key", func(rule *taintRule) string { return rule.Spec.Taint.Key }),
			define.TextColumn("Value", func(rule *taintRule) string { return rule.Spec.Taint.Value }),
			define.TextColumn("Effect", func(rule *taintRule) string { return string(rule.Spec.Taint.Effect) }),
			define.TimedColumn("TimeAdded", func(r *taintRule) any { return define.Age(*r.Spec.Taint.TimeAdded) }),
		),
	}
}

func defaultTaint(taint *resourcev1.DeviceTaint) {
	define.OrNew(&taint.TimeAdded, metav1.NewTime(time.Now().Truncate(time.Second)))
}

// restartChangedTaint dates a new effect from now, unless the client gave it a time. Tolerations count from that time.
func restartChangedTaint(_ context.Context, rule, old *taintRule, _ user.Info) error {
	taint := &rule.Spec.Taint
	if old != nil && taint.Effect != old.Spec.Taint.Effect && taint.TimeAdded.Equal(old.Spec.Taint.TimeAdded) {
		taint.TimeAdded = nil
		defaultTaint(taint)
	}
	return nil
}

func validateTaintRule(_ context.Context, check *define.Checker, rule, _ *taintRule) {
	validateTaint(check.At("spec", "taint"), rule.Spec.Taint)
	at, selector := check.At("spec", "deviceSelector"), rule.Spec.DeviceSelector
	if selector == nil {
		return
	}
	if selector.Driver != nil {
		validateDriverName(at.At("driver"), *selector.Driver)
	}
	if selector.Pool != nil {
		validatePoolName(at.At("pool"), *selector.Pool)
	}
	if selector.Device != nil {
		validateLabel(at.At("device"), *selector.Device)
	}
}

func validateTaintRuleStatus(_ context.Context, check *define.Checker, rule, _ *taintRule) {
	validateConditions(check.At("status", "conditions"), rule.Status.Conditions,
		resourcev1.DeviceTaintRuleStatusMaxConditions)
}

func validateConditions(check *define.Checker, conditions []metav1.Condition, limit int) {
	check.MaxItems(len(conditions), limit)
	check.Conditions(conditions)
}

func validateTaint(check *define.Checker, taint resourcev1.DeviceTaint) {
	check.At("key").QualifiedName(taint.Key)
	check.At("value").Invalid(taint.Value, validation.IsValidLabelValue(taint.Value)...)
	if check.At("effect").NotEmpty(string(taint.Effect)) {
		validateEffect(check.At("effect"), taint.Effect)
	}
}

func validateEffect(check *define.Checker, effect resourcev1.DeviceTaintEffect) {
	allowed := []resourcev1.DeviceTaintEffect{
		resourcev1.DeviceTaintEffectNoExecute, resourcev1.DeviceTaintEffectNoSchedule,
	}
	if check.API.Since(35) {
		allowed = append(allowed, resourcev1.DeviceTaintEffectNone)
	}
	define.OneOf(check, effect, allowed...)
}

func defaultTolerations(tolerations []resourcev1.DeviceToleration) {
	for i := range tolerations {
		define.OrDefault(&tolerations[i].Operator, resourcev1.DeviceTolerationOpEqual)
	}
}

func validateToleration(check *define.Checker, toleration resourcev1.DeviceToleration) {
	if toleration.Key != "" {
		check.At("key").QualifiedName(toleration.Key)
	}
	define.OneOf(check.At("operator"), toleration.Operator,
		resourcev1.DeviceTolerationOpEqual, resourcev1.DeviceTolerationOpExists)
	switch value := toleration.Value; {
	case toleration.Operator == resourcev1.DeviceTolerationOpEqual:
		check.At("value").Invalid(value, validation.IsValidLabelValue(value)...)
	case toleration.Operator == resourcev1.DeviceTolerationOpExists && value != "":
		check.At("value").Invalid(value, "must be empty when the operator is Exists")
	}
	if toleration.Effect != "" {
		validateEffect(check.At("effect"), toleration.Effect)
	}
}
