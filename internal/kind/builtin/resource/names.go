package resource

import (
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// validateLabel checks the name of a device, a request or a counter. An empty one is invalid, and not missing.
func validateLabel(check *define.Checker, name string) {
	check.Invalid(name, validation.IsDNS1123Label(name)...)
}

func validateDriverName(check *define.Checker, name string) {
	check.NotEmpty(name)
	check.MaxBytes(name, resourcev1.DriverNameMaxLength)
	check.Invalid(name, validation.IsDNS1123Subdomain(strings.ToLower(name))...)
}

func validatePoolName(check *define.Checker, name string) {
	if !check.NotEmpty(name) {
		return
	}
	check.MaxBytes(name, resourcev1.PoolNameMaxLength)
	for segment := range strings.SplitSeq(name, "/") {
		if problems := validation.IsDNS1123Subdomain(segment); len(problems) > 0 {
			check.Invalid(segment, problems...)
			return
		}
	}
}

// validateAttributeName checks the name of an attribute or a capacity: a C identifier, with an optional domain.
func validateAttributeName(check *define.Checker, name string) {
	if !check.NotEmpty(name) {
		return
	}
	parts := strings.SplitN(name, "/", 3)
	if len(parts) > 2 {
		return // Kubernetes does not check a name with several slashes.
	}
	if len(parts) == 2 && check.NotEmpty(parts[0]) {
		validateDriverName(check, parts[0])
	}
	if identifier := parts[len(parts)-1]; check.NotEmpty(identifier) {
		check.MaxBytes(identifier, resourcev1.DeviceMaxIDLength)
		check.Invalid(identifier, content.IsCIdentifier(identifier)...)
	}
}

func validateFullAttributeName(check *define.Checker, name resourcev1.FullyQualifiedName) {
	validateAttributeName(check, string(name))
	if name != "" && !strings.Contains(string(name), "/") {
		check.Invalid(name, "must include a domain")
	}
}

// atKey returns the Checker of a map's entry. The middle of a key that is too long to be valid is left out of the path.
func atKey[T ~string](check *define.Checker, key T) *define.Checker {
	const (
		longest  = resourcev1.DeviceMaxDomainLength + len("/") + resourcev1.DeviceMaxIDLength
		ellipsis = "..."
		kept     = longest - len(ellipsis)
	)
	if len(key) > longest {
		key = key[:(kept+1)/2] + ellipsis + key[len(key)-kept/2:]
	}
	return check.Key(string(key))
}
