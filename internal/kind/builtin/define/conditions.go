package define

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
)

// Conditions checks a list of standard conditions.
func (c *Checker) Conditions(conditions []metav1.Condition) {
	if c.API.Since(37) {
		c.Add(metav1validation.ValidateConditions(conditions, c.Path)...)
		return
	}
	// Earlier releases refuse the same conditions, but blame a repeated type itself, and call no type or status missing.
	types := map[string]bool{}
	for i, condition := range conditions {
		at := c.Index(i)
		Unique(at.At("type"), types, condition.Type)
		at.At("type").QualifiedName(condition.Type)
		OneOf(at.At("status"), condition.Status, metav1.ConditionFalse, metav1.ConditionTrue, metav1.ConditionUnknown)
		// The library checks the other fields, once these two give it nothing to report.
		condition.Type, condition.Status = "Checked", metav1.ConditionTrue
		c.Add(metav1validation.ValidateCondition(condition, at.Path)...)
	}
}
