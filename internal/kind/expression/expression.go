// Package expression compiles the CEL of admission (the match conditions of webhooks, and the rules of policies)
// and of queries. Validation and admission share it, so that what is accepted is what runs.
package expression

import (
	"sync"

	celgo "github.com/google/cel-go/cel"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// MaxCount bounds the expressions of one CRD, policy or webhook configuration. Each takes up to a millisecond to compile.
const MaxCount = 10000

// Compiler compiles the expressions of one webhook or one policy.
type Compiler struct {
	options  admissioncel.OptionalVariableDeclarations
	compiler func() (*admissioncel.CompositedCompiler, error)
}

// NewCompiler returns a Compiler. With params set, expressions may use the variable of that name.
func NewCompiler(params bool) *Compiler {
	return &Compiler{
		options: admissioncel.OptionalVariableDeclarations{HasParams: params, HasAuthorizer: true},
		compiler: sync.OnceValues(func() (*admissioncel.CompositedCompiler, error) {
			base, err := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).Extend(boundedQuantities())
			if err != nil {
				return nil, err
			}
			return admissioncel.NewCompositedCompiler(base)
		}),
	}
}

// source is an expression, with the types that it may have.
type source struct {
	name, text string
	types      []*celgo.Type
}

func (s source) GetName() string            { return s.name }
func (s source) GetExpression() string      { return s.text }
func (s source) ReturnTypes() []*celgo.Type { return s.types }

// Define adds a variable, for the expressions that are compiled after it.
func (c *Compiler) Define(name, text string) error {
	compiler, err := c.compiler()
	if err != nil {
		return err
	}
	variable := source{name: name, text: text, types: []*celgo.Type{celgo.AnyType, celgo.DynType}}
	return errorOf(compiler.CompileAndStoreVariable(variable, c.options, environment.StoredExpressions))
}

// Conditions compiles expressions that are true or false.
func (c *Compiler) Conditions(texts ...string) (admissioncel.ConditionEvaluator, error) {
	return c.compile(texts, celgo.BoolType)
}

// Messages compiles expressions that give strings.
func (c *Compiler) Messages(texts ...string) (admissioncel.ConditionEvaluator, error) {
	return c.compile(texts, celgo.StringType)
}

// AuditValues compiles expressions that give strings or null.
func (c *Compiler) AuditValues(texts ...string) (admissioncel.ConditionEvaluator, error) {
	return c.compile(texts, celgo.StringType, celgo.NullType)
}

func (c *Compiler) compile(texts []string, results ...*celgo.Type) (admissioncel.ConditionEvaluator, error) {
	compiler, err := c.compiler()
	if err != nil {
		return nil, err
	}
	sources := make([]admissioncel.ExpressionAccessor, len(texts))
	for i, text := range texts {
		sources[i] = source{text: text, types: results}
	}
	evaluator := compiler.CompileCondition(sources, c.options, environment.StoredExpressions)
	if errs := evaluator.CompilationErrors(); len(errs) > 0 {
		return nil, errs[0]
	}
	return evaluator, nil
}
