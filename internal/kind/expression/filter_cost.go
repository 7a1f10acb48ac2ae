package expression

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Anyone who may list can send a filter, and CEL charges for a call only once it has returned. So a filter must have
// no single step that costs much more than the size of its arguments, and each step is charged for that size.

// checkBounded refuses what could take any amount of time or memory in one step.
func checkBounded(node ast.NavigableExpr, inLoop bool) error {
	switch node.Kind() {
	case ast.CallKind:
		if err := checkCall(node.AsCall()); err != nil {
			return err
		}
	case ast.ListKind, ast.MapKind, ast.StructKind:
		// Nested loops over [[x, x]] double a value at each level, with no call to charge for it.
		if inLoop && variableChildren(node) > 1 {
			return errors.New("within a macro, a list or a map can have only one element that is not a constant")
		}
	default:
	}
	for _, child := range node.Children() {
		isBody := node.Kind() == ast.ComprehensionKind && child.ID() != node.AsComprehension().IterRange().ID()
		if err := checkBounded(child, inLoop || isBody); err != nil {
			return err
		}
	}
	return nil
}

func checkCall(call ast.CallExpr) error {
	switch name, args := call.FunctionName(), call.Args(); name {
	case "replace", "join", "format", "indexOf", "lastIndexOf":
		return fmt.Errorf("a query cannot call %s, whose cost has no bound", name)
	case overloads.Matches:
		if args[len(args)-1].Kind() != ast.LiteralKind {
			return errors.New("the pattern of matches must be a constant")
		}
	}
	return nil
}

func variableChildren(node ast.NavigableExpr) (count int) {
	for _, child := range node.Children() {
		if child.Kind() != ast.LiteralKind {
			count++
		}
	}
	return count
}

// filterCosts charges a call by the sizes of its arguments. CEL's own estimate goes by the overload, which is not
// known for the fields of an untyped object, so it would charge 1 for joining two strings of any length.
type filterCosts struct{ patterns patternSizes }

// CallCost implements interpreter.ActualCostEstimator.
func (c filterCosts) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	const bytesPerUnit = 10
	cost := uint64(1)
	if function == overloads.Matches {
		text, _ := args[0].(types.String) // any other value fails at once
		pattern, _ := args[1].(types.String)
		cost += c.patterns.cost(string(text), string(pattern))
		return &cost
	}
	for i, arg := range args {
		if !isTraversed(function, i, arg) {
			continue
		}
		cost += deepSize(arg) / bytesPerUnit
		// CEL joins lists lazily, so each further join adds a step to every later read of an element.
		if list, isList := arg.(traits.Lister); isList && function == operators.Add {
			const stepsPerElement = 8
			length, _ := list.Size().(types.Int)
			cost += stepsPerElement * uint64(length)
		}
	}
	return &cost
}

// isTraversed reports whether a function's work may grow with the size of an argument.
func isTraversed(function string, position int, arg ref.Val) bool {
	switch arg.(type) {
	case traits.MutableLister:
		return false // the result that a macro is collecting, whose elements were charged one by one
	case traits.Mapper:
		isLookup := function == operators.In && position == 1
		return function != overloads.Size && !isLookup
	case traits.Lister:
		return function != overloads.Size
	default:
		return true
	}
}

// deepSize returns about the size of a value's JSON, or enough to pass the cost limit if that is less.
func deepSize(value ref.Val) uint64 {
	const most = 16 * maxFilterCost
	switch value := value.(type) {
	case types.Int, types.Double, types.Bool:
		return 1
	case types.String:
		return uint64(len(value))
	}
	left := sizeBudget(most)
	left.covers(value)
	return uint64(most - left)
}
