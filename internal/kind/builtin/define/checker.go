package define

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

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/release"
)

// Checker collects an object's validation errors. Each one reports at one field path,
// and those derived from it by At, Index and Key add to the same list.
type Checker struct {
	Path *field.Path
	// API is the release whose rules hold.
	API release.API
	// strict is set if the errors count even when the stored object has them too.
	strict bool
	report *report
}

// report is what the Checkers of one object share.
type report struct {
	errs field.ErrorList
	// strict has those of errs that ratcheting must keep.
	strict   map[*field.Error]bool
	outdated bool
	// fastPaths spares the usual names the library's regular expressions.
	fastPaths bool
}

// NewChecker returns a Checker at the root of an object.
func NewChecker(api release.API) *Checker { return &Checker{API: api, report: &report{}} }

// Errors returns all that has been reported, at any field.
func (c *Checker) Errors() field.ErrorList { return c.report.errs }

// Outdated reports whether the stored object comes from an earlier release, or from another Kubernetes version.
func (c *Checker) Outdated() bool { return c.report.outdated }

// Strict returns a Checker whose errors refuse an update even if the stored object has them too. It is for what a
// subresource requires of an object, and for the faults that Kubernetes lets one write store and holds against the next.
func (c *Checker) Strict() *Checker {
	return &Checker{Path: c.Path, API: c.API, strict: true, report: c.report}
}

// At returns a Checker for a nested field.
func (c *Checker) At(name string, more ...string) *Checker {
	return c.with(c.Path.Child(name, more...))
}

// Index returns a Checker for an item of a list.
func (c *Checker) Index(i int) *Checker { return c.with(c.Path.Index(i)) }

// Key returns a Checker for an entry of a map.
func (c *Checker) Key(key string) *Checker { return c.with(c.Path.Key(key)) }

func (c *Checker) with(path *field.Path) *Checker {
	return &Checker{Path: path, API: c.API, strict: c.strict, report: c.report}
}

// Add records errors that have their own paths.
func (c *Checker) Add(errs ...*field.Error) {
	c.report.errs = append(c.report.errs, errs...)
	if !c.strict {
		return
	}
	if c.report.strict == nil {
		c.report.strict = map[*field.Error]bool{}
	}
	for _, err := range errs {
		c.report.strict[err] = true
	}
}

// Required records that the field is missing.
func (c *Checker) Required(detail string) { c.Add(field.Required(c.Path, detail)) }

// Forbidden records that the field may not be set or changed.
func (c *Checker) Forbidden(detail string) { c.Add(field.Forbidden(c.Path, detail)) }

// Duplicate records that a value is repeated.
func (c *Checker) Duplicate(value any) { c.Add(field.Duplicate(c.Path, value)) }

// Invalid records one error for each problem, so it takes what the validation package returns.
func (c *Checker) Invalid(value any, problems ...string) {
	for _, problem := range problems {
		c.Add(field.Invalid(c.Path, value, problem))
	}
}

// NotEmpty requires a value, and reports whether there is one.
func (c *Checker) NotEmpty(value string) bool {
	if value == "" {
		c.Required("")
	}
	return value != ""
}

// Immutable requires a value to equal its old one.
func (c *Checker) Immutable(value, old any) {
	c.Add(metavalidation.ValidateImmutableField(value, old, c.Path)...)
}

// OneOf requires one of the allowed values.
func OneOf[T ~string](c *Checker, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		c.Add(field.NotSupported(c.Path, value, allowed))
	}
}

// NonNegative refuses a negative number, and allows nil.
func NonNegative[T int32 | int64](c *Checker, value *T) {
	if value != nil {
		c.Add(metavalidation.ValidateNonnegativeField(int64(*value), c.Path)...)
	}
}

// Equal compares API values: quantities by their amount, and nil as equal to empty.
func Equal(a, b any) bool { return equality.Semantic.DeepEqual(a, b) }

// Labels checks the keys and values of labels.
func (c *Checker) Labels(labels map[string]string) {
	if !c.report.fastPaths || !kind.AreLabels(labels) {
		c.Add(metav1validation.ValidateLabels(labels, c.Path)...)
	}
}

// LabelSelector checks a selector, and allows nil.
func (c *Checker) LabelSelector(selector *metav1.LabelSelector) {
	c.Add(metav1validation.ValidateLabelSelector(selector, metav1validation.LabelSelectorValidationOptions{}, c.Path)...)
}

// DNSLabel requires a DNS label.
func (c *Checker) DNSLabel(value string) {
	if c.NotEmpty(value) {
		c.name(value, kind.IsDNSLabel, validation.IsDNS1123Label)
	}
}

// DNSSubdomain checks a name that may be left out.
func (c *Checker) DNSSubdomain(value string) {
	if value != "" {
		c.name(value, kind.IsDNSSubdomain, validation.IsDNS1123Subdomain)
	}
}

// QualifiedName requires a name with an optional DNS prefix, such as example.com/name.
func (c *Checker) QualifiedName(value string) {
	c.name(value, kind.IsQualifiedName, validation.IsQualifiedName)
}

// name reports the problems of a name, unless the fast path accepts it.
func (c *Checker) name(value string, accepts func(string) bool, problems func(string) []string) {
	if !c.report.fastPaths || !accepts(value) {
		c.Invalid(value, problems(value)...)
	}
}

// IP requires an IP address, and until 1.36 allows the irregular forms that older fields accept.
func (c *Checker) IP(value string) {
	c.Add(validation.IsValidIPForLegacyField(c.Path, value, c.API.Enabled("StrictIPCIDRValidation"), nil)...)
}

// LoadBalancerIngress checks one address of a load balancer.
func (c *Checker) LoadBalancerIngress(ip, hostname string) {
	if ip != "" {
		c.At("ip").IP(ip)
	}
	c.At("hostname").DNSSubdomain(hostname)
	if len(validation.IsValidIP(c.Path, hostname)) == 0 {
		c.At("hostname").Invalid(hostname, "must be a DNS name, not an IP address")
	}
}

// NonNegativeQuantity refuses a negative quantity.
func (c *Checker) NonNegativeQuantity(value resource.Quantity) {
	if value.Sign() < 0 {
		c.Invalid(value.String(), "must be greater than or equal to 0")
	}
}

// Port requires a port number.
func (c *Checker) Port(port int32) { c.Invalid(port, validation.IsValidPortNum(int(port))...) }

// PortOrName requires a port's number or name.
func (c *Checker) PortOrName(port intstr.IntOrString) {
	if port.Type == intstr.Int {
		c.Port(port.IntVal)
	} else {
		c.Invalid(port.StrVal, validation.IsValidPortName(port.StrVal)...)
	}
}

// IntOrPercent checks a number or a percentage that may be left out, and returns its number.
func (c *Checker) IntOrPercent(value *intstr.IntOrString, atMostAll bool) int {
	switch {
	case value == nil:
		return 0
	case value.Type == intstr.Int:
		NonNegative(c, &value.IntVal)
		return int(value.IntVal)
	}
	c.Invalid(value, validation.IsValidPercent(value.StrVal)...)
	percent, err := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	if err == nil && atMostAll && percent > 100 {
		c.Invalid(value, "must not be greater than 100%")
	}
	return percent
}

// Unique reports a value that has been seen before.
func Unique[T comparable](c *Checker, seen map[T]bool, value T) {
	if seen[value] {
		c.Duplicate(value)
	}
	seen[value] = true
}

// SetMembers returns the JSON names of the members of a union that are set.
func SetMembers(union any) []string {
	var names []string
	for member, value := range reflect.ValueOf(union).Fields() {
		if value.Kind() == reflect.Pointer && !value.IsNil() {
			name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// AtMostOne refuses all but the first member of a union, and reports whether there is one.
func (c *Checker) AtMostOne(union any, what string) bool {
	names := SetMembers(union)
	for _, name := range names[min(1, len(names)):] {
		c.At(name).Forbidden("may not specify more than 1 " + what + " type")
	}
	return len(names) > 0
}

// PathSegmentName allows any name that fits in a URL, as RBAC objects have.
func PathSegmentName(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}
