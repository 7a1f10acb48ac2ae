package expression

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"
)

// Mutation is a compiled expression of a MutatingAdmissionPolicy.
type Mutation struct {
	patchType registrationv1.PatchType
	evaluator admissioncel.MutatingEvaluator
	// withVariables gives an evaluation the policy's variables.
	withVariables func(context.Context) admissioncel.CompositionContext
}

// Input is what a Mutation is evaluated on.
type Input struct {
	Request    *admissionv1.AdmissionRequest
	Attributes *admission.VersionedAttributes
	Variables  admissioncel.OptionalVariableBindings
	Namespace  *corev1.Namespace
	// MaxBytes bounds the result, which can repeat a large part of the object many times at little cost.
	MaxBytes int64
}

// Mutation compiles a mutation of either type.
func (c *Compiler) Mutation(stated registrationv1.Mutation) (*Mutation, error) {
	compiler, err := c.compiler()
	if err != nil {
		return nil, err
	}
	var text source
	switch {
	case stated.PatchType == registrationv1.PatchTypeJSONPatch && stated.JSONPatch != nil:
		operations := celgo.ListType(celgo.ObjectType(mutation.JSONPatchTypeName))
		text = source{text: stated.JSONPatch.Expression, types: []*celgo.Type{operations}}
	case stated.PatchType == registrationv1.PatchTypeApplyConfiguration && stated.ApplyConfiguration != nil:
		object := celgo.ObjectType(mutation.ObjectTypeName)
		text = source{text: stated.ApplyConfiguration.Expression, types: []*celgo.Type{object}}
	default:
		return nil, fmt.Errorf("a mutation has no expression of its type %q", stated.PatchType)
	}
	options := c.options
	options.HasPatchTypes = true
	evaluator := compiler.CompileMutatingEvaluator(text, options, environment.StoredExpressions)
	if errs := evaluator.CompilationErrors(); len(errs) > 0 {
		return nil, errs[0]
	}
	return &Mutation{patchType: stated.PatchType, evaluator: evaluator, withVariables: compiler.CreateContext}, nil
}

// IsJSONPatch tells which of JSONPatch and ApplyConfiguration evaluates the mutation.
func (m *Mutation) IsJSONPatch() bool { return m.patchType == registrationv1.PatchTypeJSONPatch }

func (m *Mutation) evaluate(ctx context.Context, in Input) (ref.Val, error) {
	result, _, err := m.evaluator.ForInput(
		m.withVariables(ctx), in.Attributes, in.Request, in.Variables, in.Namespace, celconfig.RuntimeCELCostBudget)
	switch {
	case err != nil:
		return nil, err
	case result.Error != nil:
		return nil, result.Error
	case !new(sizeBudget(in.MaxBytes)).covers(result.EvalResult):
		return nil, fmt.Errorf("the result of the expression is too large; limit is %d", in.MaxBytes)
	}
	return result.EvalResult, nil
}

// ApplyConfiguration returns the partial object that the expression builds.
func (m *Mutation) ApplyConfiguration(ctx context.Context, in Input) (map[string]any, error) {
	result, err := m.evaluate(ctx, in)
	if err != nil {
		return nil, err
	}
	if err := checkTypeNames(result); err != nil {
		return nil, err
	}
	partial, isObject := result.Value().(map[string]any)
	if !isObject {
		return nil, fmt.Errorf("the expression gives no object, but %v", result.Value())
	}
	return partial, nil
}

// JSONPatch returns the operations that the expression lists.
func (m *Mutation) JSONPatch(ctx context.Context, in Input) (patch jsonpatch.Patch, err error) {
	result, err := m.evaluate(ctx, in)
	if err != nil {
		return nil, err
	}
	list, isList := result.(traits.Lister)
	if !isList {
		return nil, fmt.Errorf("the expression gives a %s, and not a list", result.Type().TypeName())
	}
	for items := list.Iterator(); items.HasNext() == types.True; {
		operation, err := operationOf(items.Next())
		if err != nil {
			return nil, err
		}
		patch = append(patch, operation)
	}
	return patch, nil
}

func operationOf(item ref.Val) (operation jsonpatch.Operation, err error) {
	stated, is := item.(*mutation.JSONPatchVal)
	if !is {
		return nil, errors.New("type mismatch: the list has an item that is no JSONPatch")
	}
	members := map[string]any{"op": stated.Op, "path": stated.Path}
	if stated.From != "" {
		members["from"] = stated.From
	}
	if stated.Val != nil {
		if err := checkTypeNames(stated.Val); err != nil {
			return nil, err
		}
		if members["value"], err = stated.Val.ConvertToNative(reflect.TypeFor[*structpb.Value]()); err != nil {
			return nil, fmt.Errorf("the value for %q is not JSON: %w", stated.Path, err)
		}
	}
	data, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	return operation, json.Unmarshal(data, &operation)
}

// checkTypeNames refuses an initializer such as Object.spec{} under a field of another name. The compiler cannot tell.
func checkTypeNames(value ref.Val) error {
	object, isObject := value.(*dynamic.ObjectVal)
	if !isObject {
		return nil
	}
	if err := object.CheckTypeNamesMatchFieldPathNames(); err != nil {
		return fmt.Errorf("type mismatch: %w", err)
	}
	return nil
}
