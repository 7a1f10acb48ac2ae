package admission

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/kind"
)

// Chain is the admission of one server.
type Chain struct {
	// Defaulting are the built-in mutating steps, which change the object in place.
	// Mutating are those of the policies and the webhooks, which replace it.
	Defaulting, Mutating []Step
	// Guards see the object as mutation has left it, before its kind validates it.
	Guards []Step
	// Validating are the steps for a valid object.
	Validating []Step
	// Quotas is nil if ResourceQuotas are not enforced. The verbs ask it last, as its charges are part of the commit.
	Quotas *quota.Ledger
	// AnyNamespace lets an object be created in a namespace that is missing or terminating.
	AnyNamespace bool
}

// Mutate runs the mutating steps, up to the first refusal. If a policy or a webhook has changed the
// object, a second pass gives it its defaults again, and shows it to those that ask for reinvocation.
func (c *Chain) Mutate(ctx context.Context, review *Review) error {
	if err := run(ctx, c.Defaulting, review); err != nil {
		return err
	}
	if err := run(ctx, c.Mutating, review); err != nil {
		return err
	}
	if review.reinvocation.needed {
		if err := c.reinvoke(ctx, review); err != nil {
			return err
		}
	}
	return run(ctx, c.Guards, review)
}

func (c *Chain) reinvoke(ctx context.Context, review *Review) error {
	review.reinvocation.secondPass = true
	before := kind.Copy(review.Object)
	if err := run(ctx, c.Defaulting, review); err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(before, review.Object) {
		review.reinvocation.changes++
	}
	return run(ctx, c.Mutating, review)
}

// Validate runs the validating steps, up to the first refusal.
func (c *Chain) Validate(ctx context.Context, review *Review) error {
	return run(ctx, c.Validating, review)
}

func run(ctx context.Context, steps []Step, review *Review) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(ctx, review); err != nil {
			return err
		}
	}
	return nil
}

// reinvocation is what the first pass of the mutating steps leaves for the second.
type reinvocation struct {
	needed, secondPass bool
	// changes counts the times that the object has changed since the first defaults.
	changes int
	// hooks has the value of changes after each webhook that may be called again, by its place among the webhooks.
	hooks map[int]int
	// policies has the evaluations that are to be repeated.
	policies map[invocationKey]bool
}

func (r *reinvocation) noteHook(place int) {
	if r.hooks == nil {
		r.hooks = map[int]int{}
	}
	r.hooks[place] = r.changes
}

func (r *reinvocation) hookMissedChange(place int) bool {
	seen, noted := r.hooks[place]
	return noted && seen != r.changes
}

func (r *reinvocation) notePolicy(key invocationKey) {
	if r.policies == nil {
		r.policies = map[invocationKey]bool{}
	}
	r.policies[key] = true
}

// replaceObject takes the result of a policy or a webhook, if that differs from the object.
func (r *Review) replaceObject(mutated kind.Object) {
	if !equality.Semantic.DeepEqual(mutated, r.Object) {
		r.Object = mutated
		r.reinvocation.changes++
		r.reinvocation.needed = true
	}
}
