package expression

import (
	"fmt"
	"regexp"
	"regexp/syntax"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// maxPatternSize bounds the instructions of all the regular expressions in a filter.
const maxPatternSize = 10_000

// patternSizes has about the number of instructions of each regular expression in a filter. That, and not the length
// of its text, decides its memory and its work: a{1000} has a thousand.
type patternSizes map[string]uint64

// measurePatterns needs a tree that has passed checkBounded, so that each pattern is a literal.
func measurePatterns(tree ast.NavigableExpr) (patternSizes, error) {
	sizes, total := patternSizes{}, uint64(0)
	for _, call := range ast.MatchDescendants(tree, ast.FunctionMatcher(overloads.Matches)) {
		args := call.AsCall().Args()
		pattern, _ := args[len(args)-1].AsLiteral().Value().(string) // the type check has refused any other
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			return nil, err
		}
		sizes[pattern] = instructionsOf(parsed)
		total += sizes[pattern]
	}
	if total > maxPatternSize {
		return nil, fmt.Errorf("the patterns of matches have %d parts once their repeats are written out; limit is %d",
			total, maxPatternSize)
	}
	return sizes, nil
}

func instructionsOf(node *syntax.Regexp) uint64 {
	size := uint64(1)
	for _, child := range node.Sub {
		size += instructionsOf(child)
	}
	switch node.Op {
	case syntax.OpLiteral:
		return uint64(len(node.Rune))
	case syntax.OpRepeat:
		return size * uint64(max(node.Min, node.Max, 1))
	default:
		return size
	}
}

// cost returns that of matching a text, which may take a step of each instruction for each byte.
func (p patternSizes) cost(text, pattern string) uint64 {
	const bytesPerUnit, instructionsPerUnit = 10, 4
	return (1 + uint64(len(text))/bytesPerUnit) * (1 + p[pattern]/instructionsPerUnit)
}

// boundedMatches compiles each pattern once. A match cannot be interrupted, so one that is over the cost limit is not
// begun. CEL still charges for it, which ends the evaluation.
func (p patternSizes) boundedMatches() *interpreter.RegexOptimization {
	replace := func(call interpreter.InterpretableCall, pattern string) (interpreter.InterpretableCall, error) {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		match := func(args ...ref.Val) ref.Val {
			text, isString := args[0].(types.String)
			switch {
			case !isString:
				return types.MaybeNoSuchOverloadErr(args[0])
			case p.cost(string(text), pattern) > maxFilterCost:
				return types.WrapErr(ErrFilterCost)
			default:
				return types.Bool(compiled.MatchString(string(text)))
			}
		}
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), match), nil
	}
	return &interpreter.RegexOptimization{Function: overloads.Matches, RegexIndex: 1, Factory: replace}
}
