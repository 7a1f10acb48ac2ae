package builtin

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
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

func (c *checker) labels(labels map[string]string) {
	c.add(metav1validation.ValidateLabels(labels, c.path)...)
}

func (c *checker) selector(selector *metav1.LabelSelector) {
	c.add(metav1validation.ValidateLabelSelector(selector, metav1validation.LabelSelectorValidationOptions{}, c.path)...)
}

// label requires a DNS label.
func (c *checker) label(value string) {
	if c.present(value) {
		c.invalid(value, validation.IsDNS1123Label(value)...)
	}
}

// subdomain checks a name that may be left out.
func (c *checker) subdomain(value string) {
	if value != "" {
		c.invalid(value, validation.IsDNS1123Subdomain(value)...)
	}
}

func (c *checker) qualified(value string) { c.invalid(value, validation.IsQualifiedName(value)...) }

func (c *checker) address(value string) {
	c.add(validation.IsValidIPForLegacyField(c.path, value, false, nil)...)
}

// balancer checks one address of a load balancer.
func (c *checker) balancer(ip, hostname string) {
	if ip != "" {
		c.at("ip").address(ip)
	}
	if c.at("hostname").subdomain(hostname); len(validation.IsValidIP(c.path, hostname)) == 0 {
		c.at("hostname").invalid(hostname, "must be a DNS name, not an IP address")
	}
}

func (c *checker) counts(byName map[string]int32) {
	for name, count := range byName {
		nonNegative(c.at(name), &count)
	}
}

func (c *checker) quantity(value resource.Quantity) {
	if value.Sign() < 0 {
		c.invalid(value.String(), "must be greater than or equal to 0")
	}
}

func (c *checker) port(port int32) { c.invalid(port, validation.IsValidPortNum(int(port))...) }

func (c *checker) portOrName(port intstr.IntOrString) {
	if port.Type == intstr.Int {
		c.port(port.IntVal)
	} else {
		c.invalid(port.StrVal, validation.IsValidPortName(port.StrVal)...)
	}
}

// amount checks a number or a percentage that may be left out, and returns its number.
func (c *checker) amount(value *intstr.IntOrString, atMostAll bool) int {
	switch {
	case value == nil:
		return 0
	case value.Type == intstr.Int:
		nonNegative(c, &value.IntVal)
		return int(value.IntVal)
	}
	c.invalid(value, validation.IsValidPercent(value.StrVal)...)
	percent, err := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	if err == nil && atMostAll && percent > 100 {
		c.invalid(value, "must not be greater than 100%")
	}
	return percent
}

// unique reports a value that has been seen before.
func unique[T comparable](c *checker, seen map[T]bool, value T) {
	if seen[value] {
		c.duplicate(value)
	}
	seen[value] = true
}

// chosen returns the JSON names of the members of a union that are set.
func chosen(union any) []string {
	var names []string
	for member, value := range reflect.ValueOf(union).Fields() {
		if value.Kind() == reflect.Pointer && !value.IsNil() {
			name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// atMostOne refuses all but the first member of a union, and reports whether there is one.
func (c *checker) atMostOne(union any, what string) bool {
	names := chosen(union)
	for _, name := range names[min(1, len(names)):] {
		c.at(name).forbidden("may not specify more than 1 " + what + " type")
	}
	return len(names) > 0
}

// pathName allows any name that fits in a URL, as RBAC objects have.
func pathName(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}
