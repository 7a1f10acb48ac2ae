package builtin

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checker collects the faults of an object. It stands at one field; those made from it add to the same list.
type checker struct {
	path *field.Path
	errs *field.ErrorList
}

func newChecker() *checker { return &checker{errs: &field.ErrorList{}} }

func (c *checker) at(name string, more ...string) *checker {
	return &checker{path: c.path.Child(name, more...), errs: c.errs}
}

func (c *checker) index(i int) *checker { return &checker{path: c.path.Index(i), errs: c.errs} }

func (c *checker) key(key string) *checker { return &checker{path: c.path.Key(key), errs: c.errs} }

func (c *checker) add(errs ...*field.Error) { *c.errs = append(*c.errs, errs...) }

func (c *checker) required(detail string) { c.add(field.Required(c.path, detail)) }

func (c *checker) forbidden(detail string) { c.add(field.Forbidden(c.path, detail)) }

func (c *checker) duplicate(value any) { c.add(field.Duplicate(c.path, value)) }

// invalid records one fault for each problem, so it takes what the validation package returns.
func (c *checker) invalid(value any, problems ...string) {
	for _, problem := range problems {
		c.add(field.Invalid(c.path, value, problem))
	}
}

// present requires a value, and reports whether there is one.
func (c *checker) present(value string) bool {
	if value == "" {
		c.required("")
	}
	return value != ""
}

func (c *checker) immutable(value, old any) {
	c.add(metavalidation.ValidateImmutableField(value, old, c.path)...)
}

func oneOf[T ~string](c *checker, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		c.add(field.NotSupported(c.path, value, allowed))
	}
}

// nonNegative passes a number that is not set.
func nonNegative[T int32 | int64](c *checker, value *T) {
	if value != nil {
		c.add(metavalidation.ValidateNonnegativeField(int64(*value), c.path)...)
	}
}

func same(a, b any) bool { return equality.Semantic.DeepEqual(a, b) }
