package resource

import (
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const digits = "0123456789"

func validateVersion(check *define.Checker, version string) {
	check.MaxBytes(version, resourcev1.DeviceAttributeMaxValueLength)
	if !isSemanticVersion(version) {
		check.Invalid(version, "must be a semantic version, such as 1.2.3")
	}
}

// isSemanticVersion checks only the syntax. The libraries that parse versions also refuse a number beyond 64 bits.
func isSemanticVersion(version string) bool {
	version, build, hasBuild := strings.Cut(version, "+")
	core, preRelease, hasPreRelease := strings.Cut(version, "-")
	return strings.Count(core, ".") == 2 && allParts(core, isVersionNumber) &&
		(!hasPreRelease || allParts(preRelease, isPreReleasePart)) &&
		(!hasBuild || allParts(build, isVersionIdentifier))
}

func allParts(dotted string, holds func(string) bool) bool {
	for part := range strings.SplitSeq(dotted, ".") {
		if !holds(part) {
			return false
		}
	}
	return true
}

func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}

func isVersionNumber(part string) bool {
	return consistsOf(part, digits) && (part == "0" || part[0] != '0')
}

func isVersionIdentifier(part string) bool {
	return consistsOf(part, digits+"-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

func isPreReleasePart(part string) bool {
	return isVersionNumber(part) || (isVersionIdentifier(part) && !consistsOf(part, digits))
}
