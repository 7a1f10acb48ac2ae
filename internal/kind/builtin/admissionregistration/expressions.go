package admissionregistration

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/expression"
)

const maxMatchConditions = 64

// newExpressionChecker allows the functions of the release before the served one, so that a cluster can be rolled back.
func newExpressionChecker(check *define.Checker, params *registrationv1.ParamKind) *expression.Checker {
	return expression.NewChecker(version.MajorMinor(1, uint(check.API.Minor()-1)), params != nil)
}

// checkExpressionCount refuses more expressions than are worth compiling, and reports whether there are few enough.
func checkExpressionCount(c *define.Checker, count int) bool {
	if count > expression.MaxCount {
		c.Forbidden(fmt.Sprintf("there are %d expressions; limit is %d", count, expression.MaxCount))
	}
	return count <= expression.MaxCount
}

// validateExpression requires an expression, and reports what is wrong with it.
func validateExpression(c *define.Checker, text string, compile func(string) error) {
	if !c.NotEmpty(strings.TrimSpace(text)) {
		return
	}
	if err := compile(text); err != nil {
		c.Invalid(text, err.Error())
	}
}

// validateMatchConditions has to run before validateVariables, because a match condition cannot use variables.
func validateMatchConditions(
	check *define.Checker, expressions *expression.Checker, conditions []registrationv1.MatchCondition,
) {
	check.MaxItems(len(conditions), maxMatchConditions)
	names := map[string]bool{}
	for i, condition := range conditions {
		validateExpression(check.Index(i).At("expression"), condition.Expression, expressions.Condition)
		if name := check.Index(i).At("name"); name.NotEmpty(condition.Name) {
			name.QualifiedName(condition.Name)
			define.Unique(name, names, condition.Name)
		}
	}
}

func validateVariables(check *define.Checker, expressions *expression.Checker, variables []registrationv1.Variable) {
	for i, variable := range variables {
		name := check.Index(i).At("name")
		if name.NotEmpty(strings.TrimSpace(variable.Name)) && !isCELIdentifier(variable.Name) {
			name.Invalid(variable.Name, "must be a valid CEL identifier")
		}
		declare := func(text string) error { return expressions.Variable(variable.Name, text) }
		validateExpression(check.Index(i).At("expression"), variable.Expression, declare)
	}
}

func isCELIdentifier(name string) bool {
	reserved := []string{
		"as", "break", "const", "continue", "else", "false", "for", "function", "if", "import", "in", "let",
		"loop", "namespace", "null", "package", "return", "true", "var", "void", "while",
	}
	return len(content.IsCIdentifier(name)) == 0 && !slices.Contains(reserved, name)
}
