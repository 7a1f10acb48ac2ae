package expression

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/coracle/coracle/internal/kind/plainjson"
)

const (
	// maxFilterBytes bounds the text of a filter.
	maxFilterBytes = 8 << 10
	// maxFilterCost bounds the work of a filter on one object. See filterCosts.
	maxFilterCost = 500_000

	objectVariable = "object"
)

// Filters compiles the expressions of queries. Its zero value is ready, and builds its environment on first use.
type Filters struct {
	// DisableFastPaths has the library decode the objects.
	DisableFastPaths bool

	once sync.Once
	env  *celgo.Env
	err  error
}

// Filter is a condition on the variable object. It is safe for concurrent use.
type Filter struct {
	text    string
	root    ast.Expr
	program celgo.Program
	// members are those of the object that the expression reads, unless it needs the whole.
	members []string
	whole   bool
	// fast is set if plainjson may decode the object.
	fast bool
}

func (f *Filters) environment() (*celgo.Env, error) {
	f.once.Do(func() {
		f.env, f.err = celgo.NewEnv(append([]celgo.EnvOption{
			celgo.Variable(objectVariable, celgo.MapType(celgo.StringType, celgo.DynType)),
			celgo.OptionalTypes(), celgo.CrossTypeNumericComparisons(true), celgo.DefaultUTCTimeZone(true),
			celgo.ASTValidators(celgo.ValidateDurationLiterals(), celgo.ValidateTimestampLiterals()),
			ext.Strings(ext.StringsVersion(2)),
			library.Lists(), library.Quantity(), library.IP(), library.CIDR(), library.SemverLib(),
		}, boundedQuantities().EnvOptions...)...)
	})
	return f.env, f.err
}

// Compile returns a filter, or an error that tells its author what is wrong.
func (f *Filters) Compile(text string) (*Filter, error) {
	if len(text) > maxFilterBytes {
		return nil, fmt.Errorf("the expression has %d bytes; limit is %d", len(text), maxFilterBytes)
	}
	env, err := f.environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if problems := issues.Errors(); len(problems) > 0 {
		return nil, fmt.Errorf("%s (line %d, column %d); an expression looks like object.spec.size > 3",
			problems[0].Message, problems[0].Location.Line(), problems[0].Location.Column()+1)
	}
	if result := checked.OutputType(); !result.IsExactType(celgo.BoolType) && !result.IsExactType(celgo.DynType) {
		return nil, fmt.Errorf("the expression must be true or false, and is of type %s", result)
	}
	tree := ast.NavigateAST(checked.NativeRep())
	if err := checkBounded(tree, false); err != nil {
		return nil, err
	}
	patterns, err := measurePatterns(tree)
	if err != nil {
		return nil, err
	}
	filter := &Filter{text: text, root: checked.NativeRep().Expr(), fast: !f.DisableFastPaths}
	filter.findMembers(tree)
	const iterationsPerCheck = 100
	filter.program, err = env.Program(checked,
		celgo.CostTracking(filterCosts{patterns}), celgo.CostLimit(maxFilterCost),
		celgo.InterruptCheckFrequency(iterationsPerCheck), celgo.OptimizeRegex(patterns.boundedMatches()))
	return filter, err
}

// findMembers notes which of the object's members have to be decoded.
func (f *Filter) findMembers(tree ast.NavigableExpr) {
	for _, use := range ast.MatchDescendants(tree, ast.KindMatcher(ast.IdentKind)) {
		// Within a macro whose variable is also called object, CEL spells this one with a dot before it.
		if strings.TrimPrefix(use.AsIdent(), ".") != objectVariable {
			continue
		}
		if parent, has := use.Parent(); has && parent.Kind() == ast.SelectKind {
			f.members = append(f.members, parent.AsSelect().FieldName())
		} else {
			f.whole = true
		}
	}
	slices.Sort(f.members)
	f.members = slices.Compact(f.members)
}

// String returns the expression as it was given.
func (f *Filter) String() string { return f.text }

// Verdict is what a filter makes of one object.
type Verdict struct {
	Matches bool
	// Failure is why the expression is neither true nor false of the object, which then does not match.
	Failure error
	Cost    uint64
}

// ErrFilterCost means that a filter needs too much work for one object.
var ErrFilterCost = errors.New("the expression is over its cost limit")

// Judge evaluates the filter on an object's JSON. An error means that the verdict is not known.
func (f *Filter) Judge(ctx context.Context, object []byte) (Verdict, error) {
	decoded, err := f.decode(object)
	if err != nil {
		return Verdict{}, err
	}
	result, details, err := f.program.ContextEval(ctx, map[string]any{objectVariable: decoded})
	if ctx.Err() != nil {
		return Verdict{}, ctx.Err()
	}
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return Verdict{}, ErrFilterCost
	}
	verdict := Verdict{Matches: result == types.True, Failure: err}
	if cost := details.ActualCost(); cost != nil {
		verdict.Cost = *cost
	}
	if _, isBool := result.(types.Bool); err == nil && !isBool {
		verdict.Failure = fmt.Errorf("its result is of type %s, and not true or false", result.Type().TypeName())
	}
	return verdict, nil
}

// decode returns as much of an object as the expression reads.
func (f *Filter) decode(object []byte) (map[string]any, error) {
	if !f.whole {
		part := []byte{'{'}
		for _, name := range f.members {
			value := gjson.GetBytes(object, gjson.Escape(name))
			if !value.Exists() {
				continue
			}
			if len(part) > 1 {
				part = append(part, ',')
			}
			part = fmt.Appendf(part, "%q:%s", name, value.Raw)
		}
		part = append(part, '}')
		object = part
	}
	if f.fast {
		if decoded, plain := plainjson.Decode(object); plain {
			return decoded, nil
		}
	}
	var decoded map[string]any
	err := utiljson.Unmarshal(object, &decoded)
	return decoded, err
}
