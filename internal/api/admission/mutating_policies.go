package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/expression"
	"github.com/coracle/coracle/internal/storage/view"
)

type mutatingBinding = registrationv1.MutatingAdmissionPolicyBinding

// mutatingPolicy is a stored MutatingAdmissionPolicy. It is compiled when a write first matches it.
type mutatingPolicy struct {
	registrationv1.MutatingAdmissionPolicy
	compiling  sync.Once
	err        error
	conditions admissioncel.ConditionEvaluator
	mutations  []*expression.Mutation
}

func (p *mutatingPolicy) compile() error {
	p.compiling.Do(func() {
		compiler := expression.NewCompiler(p.Spec.ParamKind != nil)
		for _, variable := range p.Spec.Variables {
			p.err = errors.Join(p.err, compiler.Define(variable.Name, variable.Expression))
		}
		conditions, err := compileConditions(compiler, p.Spec.MatchConditions)
		p.conditions, p.err = conditions, errors.Join(p.err, err)
		for _, stated := range p.Spec.Mutations {
			mutation, err := compiler.Mutation(stated)
			p.mutations, p.err = append(p.mutations, mutation), errors.Join(p.err, err)
		}
	})
	return p.err
}

// invocation is one evaluation of a policy: for one of its bindings, with one of that binding's params.
type invocation struct {
	policy  *mutatingPolicy
	binding *mutatingBinding
	params  runtime.Object
	// as is the version in which the policy asks for the object.
	as *kind.Kind
}

// invocationKey names an invocation in both passes over a write.
type invocationKey struct{ binding, paramsNamespace, paramsName string }

func (i invocation) key() invocationKey {
	key := invocationKey{binding: i.binding.Name}
	if params, has := i.params.(metav1.Object); has {
		key.paramsNamespace, key.paramsName = params.GetNamespace(), params.GetName()
	}
	return key
}

// policyRun applies the mutating policies to one write, and collects their failures.
type policyRun struct {
	*Environment
	review   *Review
	failures []violation
}

// applyMutatingPolicies is the step that lets each bound MutatingAdmissionPolicy change the object.
// They run in the order of the policies' names, and then of the bindings'.
func (e *Environment) applyMutatingPolicies(ctx context.Context, review *Review) error {
	if exempt(review) || isAccessReview(review) {
		return nil
	}
	bindings, err := configured[mutatingBinding](ctx, review.View, mutatingBindings, "")
	if err != nil || len(bindings) == 0 {
		return err
	}
	slices.SortStableFunc(bindings, func(a, b *mutatingBinding) int {
		return cmp.Compare(a.Spec.PolicyName, b.Spec.PolicyName)
	})
	r := &policyRun{Environment: e, review: review}
	// Selectors see the object as it came to this step, and expressions as the earlier policies have left it.
	var invocations []invocation
	for _, binding := range bindings {
		matched, err := r.invocationsOf(ctx, binding)
		if err != nil {
			return err
		}
		invocations = append(invocations, matched...)
	}
	for _, each := range invocations {
		if err := cmp.Or(r.invoke(ctx, each), ctx.Err()); err != nil {
			return err
		}
	}
	return r.refusal()
}

func (r *policyRun) invocationsOf(ctx context.Context, binding *mutatingBinding) (matched []invocation, err error) {
	p, err := view.Get[mutatingPolicy](ctx, r.review.View, mutatingPolicies, "", binding.Spec.PolicyName)
	if p == nil {
		return nil, err
	}
	each := invocation{policy: p, binding: binding}
	if each.as, err = r.match(ctx, r.review, p.Spec.MatchConstraints); each.as == nil {
		return nil, err
	}
	if bound, err := r.matchBinding(ctx, r.review, p.Spec.MatchConstraints, binding.Spec.MatchResources); !bound {
		return nil, err
	}
	params, err := r.paramsFor(ctx, r.review, p.Spec.ParamKind, binding.Spec.ParamRef)
	if _, ofPolicy := errors.AsType[unknownParamKind](err); ofPolicy {
		r.fail(p, violation{message: fmt.Sprintf("policy %q denied request: failed to configure policy: %v", p.Name, err)})
		return nil, nil
	}
	if err != nil {
		r.fail(p, each.failure(fmt.Errorf("failed to configure binding: %w", err), metav1.StatusReasonForbidden))
		return nil, ctx.Err()
	}
	for _, each.params = range params {
		matched = append(matched, each)
	}
	return matched, nil
}

// invoke returns only those errors that no failure policy excuses.
func (r *policyRun) invoke(ctx context.Context, i invocation) error {
	again := &r.review.reinvocation
	if again.secondPass && !again.policies[i.key()] {
		return nil
	}
	applies, err := r.applies(ctx, i)
	if err != nil {
		r.fail(i.policy, i.failure(err, metav1.StatusReasonInvalid))
	}
	if !applies || r.review.Object == nil {
		return nil
	}
	if i.policy.Spec.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy {
		again.notePolicy(i.key())
	}
	for _, mutation := range i.policy.mutations {
		mutated, err := r.mutated(ctx, i, mutation)
		if broken, is := errors.AsType[undecodable](err); is && mutation.IsJSONPatch() {
			return broken.status()
		}
		if err != nil {
			r.fail(i.policy, i.failure(err, metav1.StatusReasonInvalid))
			continue
		}
		r.review.replaceObject(mutated)
		// Unlike a webhook, a policy brings about the second pass even if it has changed nothing.
		again.needed = true
	}
	return nil
}

func (r *policyRun) applies(ctx context.Context, i invocation) (bool, error) {
	if err := i.policy.compile(); err != nil || i.policy.conditions == nil {
		return err == nil, err
	}
	v, err := newConverted(ctx, r.review, i.as)
	if err != nil {
		return false, err
	}
	return r.conditionsHold(ctx, i.policy.conditions, v, i.params)
}

// mutated returns the object as one mutation leaves it.
func (r *policyRun) mutated(ctx context.Context, i invocation, mutation *expression.Mutation) (kind.Object, error) {
	v, err := newConverted(ctx, r.review, i.as)
	if err != nil {
		return nil, err
	}
	in := expression.Input{
		Variables: admissioncel.OptionalVariableBindings{VersionedParams: i.params, Authorizer: r.Authorizer(r.review.View)},
		MaxBytes:  r.review.MaxObjectBytes,
	}
	in.Request, in.Attributes = v.request()
	if in.Namespace, err = namespaceOf(ctx, r.review); err != nil {
		return nil, err
	}
	if !mutation.IsJSONPatch() {
		partial, err := mutation.ApplyConfiguration(ctx, in)
		if err != nil {
			return nil, err
		}
		obj, err := v.applied(ctx, partial)
		if err != nil {
			return nil, fmt.Errorf("error applying patch: %w", err)
		}
		return obj, nil
	}
	patch, err := mutation.JSONPatch(ctx, in)
	if err != nil {
		return nil, err
	}
	obj, err := v.patched(ctx, patch, true)
	switch {
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return r.review.Object, nil // a test is how a patch says when it applies
	case err != nil:
		return nil, fmt.Errorf("JSON Patch: %w", err)
	}
	return obj, nil
}

func (i invocation) failure(cause error, reason metav1.StatusReason) violation {
	message := fmt.Sprintf("policy '%s' with binding '%s' denied request: %v", i.policy.Name, i.binding.Name, cause)
	return violation{message: message, reason: reason}
}

// fail applies a policy's failure policy.
func (r *policyRun) fail(p *mutatingPolicy, failure violation) {
	if *p.Spec.FailurePolicy != registrationv1.Ignore && len(r.failures) < bounds.MaxCauses {
		r.failures = append(r.failures, failure)
	}
}

// refusal is a 403 with the message and the reason of the first failure, and a cause for each. It is nil for none.
func (r *policyRun) refusal() error {
	if len(r.failures) == 0 {
		return nil
	}
	first := r.failures[0]
	refusal := r.review.Forbid(errors.New(first.message))
	status := &refusal.ErrStatus
	status.Message, status.Reason = first.message, cmp.Or(first.reason, status.Reason)
	for _, failure := range r.failures {
		status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{Message: failure.message})
	}
	return refusal
}
