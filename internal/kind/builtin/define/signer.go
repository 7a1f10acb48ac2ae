package define

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// SignerName requires the name of a signer of certificates: a domain, a slash, and a path with dots between its parts.
func (c *Checker) SignerName(name string) {
	// The path may hold the name of a namespace and that of an object in it.
	const longestDomain = validation.DNS1123SubdomainMaxLength
	const longest = longestDomain + len("/") + validation.DNS1123LabelMaxLength + len(".") + longestDomain
	if !c.NotEmpty(name) {
		return
	}
	domain, path, found := strings.Cut(name, "/")
	if !found || strings.Contains(path, "/") {
		c.Invalid(name, "must be a domain and a path with one slash between them, such as example.com/signer-name")
		return
	}
	if len(domain) > longestDomain {
		c.Add(field.TooLong(c.Path, domain, longestDomain))
	} else if len(name) > longest {
		c.Add(field.TooLong(c.Path, name, longest))
	}
	if !strings.Contains(domain, ".") {
		c.Invalid(domain, "the domain must have at least two labels")
	}
	c.dottedParts(domain, validation.IsDNS1123Label)
	c.dottedParts(path, validation.IsDNS1123Subdomain)
}

// dottedParts reports the first part of a text that has problems.
func (c *Checker) dottedParts(text string, problemsOf func(string) []string) {
	for part := range strings.SplitSeq(text, ".") {
		if problems := problemsOf(part); len(problems) > 0 {
			c.Invalid(part, problems...)
			return
		}
	}
}
