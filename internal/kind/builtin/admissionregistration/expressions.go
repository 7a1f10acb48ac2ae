package admissionregistration

import (
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/expression"
)

// checkExpressionCount refuses more expressions than are worth compiling, and reports whether there are few enough.
func checkExpressionCount(c *define.Checker, count int) bool {
	if count > expression.MaxCount {
		c.Forbidden(fmt.Sprintf("there are %d expressions; limit is %d", count, expression.MaxCount))
	}
	return count <= expression.MaxCount
}

// validateExpression requires an expression, and reports what is wrong with it.
func validateExpression(c *define.Checker, text string, compile func(string) error) {
	if !c.NotEmpty(text) {
		return
	}
	if err := compile(text); err != nil {
		c.Invalid(text, err.Error())
	}
}

func validateConditions(
	check *define.Checker, compiler *expression.Compiler, conditions []registrationv1.MatchCondition,
) {
	names := map[string]bool{}
	for i, condition := range conditions {
		at := check.At("matchConditions").Index(i)
		at.At("name").NotEmpty(condition.Name)
		define.Unique(at.At("name"), names, condition.Name)
		validateExpression(at.At("expression"), condition.Expression, compiler.CheckCondition)
	}
}
