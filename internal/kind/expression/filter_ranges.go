package expression

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"

	"github.com/coracle/coracle/internal/fieldpath"
)

// Ranges returns keys among which the field's value lies in every object that matches. It reports false if the
// expression does not confine the field. The ranges may hold more, so the filter still has to judge each object.
func (f *Filter) Ranges(field fieldpath.Path) (ranges fieldpath.Ranges, confined bool) {
	return rangesWhereTrue(f.root, field)
}

func rangesWhereTrue(node ast.Expr, field fieldpath.Path) (fieldpath.Ranges, bool) {
	if isField(node, field) {
		return compared(operators.Equals, true)
	}
	if node.Kind() != ast.CallKind {
		return nil, false
	}
	call := node.AsCall()
	switch function, args := call.FunctionName(), call.Args(); {
	case function == operators.LogicalAnd:
		return rangesOfAll(args, field)
	case function == operators.LogicalOr:
		return rangesOfAny(args, func(arg ast.Expr) (fieldpath.Ranges, bool) { return rangesWhereTrue(arg, field) })
	case function == operators.LogicalNot && isField(args[0], field):
		return compared(operators.Equals, false)
	case function == overloads.StartsWith && isField(call.Target(), field):
		prefix, isString := constantOf(args[0]).(string)
		return fieldpath.Ranges{fieldpath.StartingWith(prefix)}, isString
	case len(args) != 2:
		return nil, false
	case function == operators.In && isField(args[0], field) && args[1].Kind() == ast.ListKind:
		return rangesOfAny(args[1].AsList().Elements(), func(element ast.Expr) (fieldpath.Ranges, bool) {
			return compared(operators.Equals, constantOf(element))
		})
	case isField(args[0], field):
		return compared(function, constantOf(args[1]))
	case isField(args[1], field):
		return compared(mirrored(function), constantOf(args[0]))
	default:
		return nil, false
	}
}

func rangesOfAll(conditions []ast.Expr, field fieldpath.Path) (ranges fieldpath.Ranges, confined bool) {
	ranges = fieldpath.All()
	for _, condition := range conditions {
		if own, confines := rangesWhereTrue(condition, field); confines {
			ranges, confined = ranges.Intersect(own), true
		}
	}
	return ranges, confined
}

func rangesOfAny(choices []ast.Expr, rangesOf func(ast.Expr) (fieldpath.Ranges, bool)) (fieldpath.Ranges, bool) {
	var all fieldpath.Ranges
	for _, choice := range choices {
		own, confines := rangesOf(choice)
		if !confines {
			return nil, false
		}
		all = slices.Concat(all, own)
	}
	return fieldpath.Union(all...), true
}

// compared returns the keys of the values that stand in a relation to a constant.
func compared(operator string, constant any) (fieldpath.Ranges, bool) {
	equal, within, found := fieldpath.Locate(constant)
	switch operator {
	case operators.Equals:
		within = equal
	case operators.Less:
		within.To = equal.From
	case operators.LessEquals:
		within.To = equal.To
	case operators.Greater:
		within.From = equal.To
	case operators.GreaterEquals:
		within.From = equal.From
	default:
		return nil, false
	}
	return fieldpath.Union(within), found
}

// mirrored returns the operator that says the same with its operands exchanged.
func mirrored(operator string) string {
	switch operator {
	case operators.Less:
		return operators.Greater
	case operators.LessEquals:
		return operators.GreaterEquals
	case operators.Greater:
		return operators.Less
	case operators.GreaterEquals:
		return operators.LessEquals
	default:
		return operator
	}
}

// notConstant stands for an expression that fieldpath.Locate cannot place.
type notConstant struct{}

// constantOf returns a literal as fieldpath.Locate takes it.
func constantOf(node ast.Expr) any {
	if node.Kind() != ast.LiteralKind {
		return notConstant{}
	}
	switch value := node.AsLiteral().(type) {
	case types.Null:
		return nil
	case types.Int:
		return float64(value)
	case types.Uint:
		return float64(value)
	default:
		return value.Value()
	}
}

func isField(node ast.Expr, field fieldpath.Path) bool {
	path, is := pathOf(node)
	return is && path == field
}

// pathOf returns the path that an expression such as object.spec['size'] reads.
func pathOf(node ast.Expr) (fieldpath.Path, bool) {
	switch node.Kind() {
	case ast.IdentKind:
		return fieldpath.Path{}, node.AsIdent() == objectVariable
	case ast.SelectKind:
		selection := node.AsSelect()
		parent, is := pathOf(selection.Operand())
		return parent.Member(selection.FieldName()), is && !selection.IsTestOnly()
	case ast.CallKind:
		call := node.AsCall()
		if call.FunctionName() != operators.Index || call.Args()[1].Kind() != ast.LiteralKind {
			return fieldpath.Path{}, false
		}
		parent, is := pathOf(call.Args()[0])
		switch step := call.Args()[1].AsLiteral().(type) {
		case types.String:
			return parent.Member(string(step)), is
		case types.Int:
			return parent.Element(uint64(step)), is && step >= 0
		}
	default:
	}
	return fieldpath.Path{}, false
}
