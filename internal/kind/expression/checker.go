package expression

import (
	"sync"

	celgo "github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/version"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// Checker tells what is wrong with the expressions of one policy or webhook configuration that is being written.
// It is stricter than a [Compiler], which has to run whatever any version has stored.
type Checker struct {
	options  admissioncel.OptionalVariableDeclarations
	compiler func() (*admissioncel.CompositedCompiler, error)
}

// NewChecker returns a Checker that knows the functions of one Kubernetes version.
// With params set, expressions may use the variable of that name.
func NewChecker(functionsOf *version.Version, params bool) *Checker {
	return &Checker{
		options: admissioncel.OptionalVariableDeclarations{HasParams: params, HasAuthorizer: true},
		compiler: sync.OnceValues(func() (*admissioncel.CompositedCompiler, error) {
			return admissioncel.NewCompositedCompiler(environment.MustBaseEnvSet(functionsOf))
		}),
	}
}

// Variable checks a variable, and declares it for the expressions that are checked after it.
func (c *Checker) Variable(name, text string) error {
	compiler, err := c.compiler()
	if err != nil {
		return err
	}
	variable := source{name: name, text: text, types: []*celgo.Type{celgo.AnyType}}
	return errorOf(compiler.CompileAndStoreVariable(variable, c.options, environment.NewExpressions))
}

// Condition checks an expression that is true or false.
func (c *Checker) Condition(text string) error { return c.check(text, c.options, celgo.BoolType) }

// Message checks a message expression, which may not ask the authorizer.
func (c *Checker) Message(text string) error {
	options := c.options
	options.HasAuthorizer = false
	return c.check(text, options, celgo.StringType)
}

// AuditValue checks the value of an audit annotation.
func (c *Checker) AuditValue(text string) error {
	return c.check(text, c.options, celgo.StringType, celgo.NullType)
}

// ApplyConfiguration checks a mutation that builds a partial object.
func (c *Checker) ApplyConfiguration(text string) error {
	return c.mutation(text, celgo.ObjectType("Object"))
}

// JSONPatch checks a mutation that builds a list of patch operations.
func (c *Checker) JSONPatch(text string) error {
	return c.mutation(text, celgo.ListType(celgo.ObjectType("JSONPatch")))
}

func (c *Checker) mutation(text string, result *celgo.Type) error {
	options := c.options
	options.HasPatchTypes = true
	return c.check(text, options, result)
}

func (c *Checker) check(text string, options admissioncel.OptionalVariableDeclarations, results ...*celgo.Type) error {
	compiler, err := c.compiler()
	if err != nil {
		return err
	}
	return errorOf(compiler.CompileCELExpression(source{text: text, types: results}, options, environment.NewExpressions))
}

// errorOf keeps the nil pointer of a success from becoming an error that is not nil.
func errorOf(result admissioncel.CompilationResult) error {
	if result.Error == nil {
		return nil
	}
	return result.Error
}
