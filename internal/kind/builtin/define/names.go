package define

import "k8s.io/apimachinery/pkg/util/validation"

// NameIfSet checks an optional reference to an object whose name is a DNS subdomain. It may be nil, but not empty.
func (c *Checker) NameIfSet(name *string) {
	if name != nil {
		c.Invalid(*name, validation.IsDNS1123Subdomain(*name)...)
	}
}

// PathSegment requires a name that fits in a URL.
func (c *Checker) PathSegment(name string) {
	if c.NotEmpty(name) {
		c.Invalid(name, PathSegmentName(name, false)...)
	}
}
