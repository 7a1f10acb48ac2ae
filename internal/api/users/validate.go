package users

import (
	"slices"
	"strings"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/auth"
)

const (
	// defaultLifetime is that of a new user's certificate.
	defaultLifetime = 365 * 24 * time.Hour

	maxNameBytes = 253
	maxGroups    = 64
	// maxRecordedName bounds the names that can be revoked or signed for, which other issuers have chosen.
	maxRecordedName = 4096
)

func isReserved(name string) bool { return strings.HasPrefix(name, "system:") }

func (a Addition) validate() error {
	errs := validateName(field.NewPath("name"), a.Name)
	if isReserved(a.Name) {
		errs = append(errs, field.Invalid(field.NewPath("name"), a.Name,
			`names that start with "system:" are reserved; for a program, create a ServiceAccount`))
	}
	groups := field.NewPath("groups")
	if len(a.Groups) > maxGroups {
		return invalid("User", "", append(errs, field.TooMany(groups, len(a.Groups), maxGroups)))
	}
	for i, group := range a.Groups {
		errs = append(errs, validateName(groups.Index(i), group)...)
		if group == user.AllUnauthenticated {
			errs = append(errs, field.Invalid(groups.Index(i), group, "is for callers with no credentials"))
		}
	}
	if a.Role != "" {
		errs = append(errs, validateName(field.NewPath("role"), a.Role)...)
		if problems := content.IsPathSegmentName(a.Role); len(problems) > 0 {
			errs = append(errs, field.Invalid(field.NewPath("role"), field.OmitValueType{}, problems[0]))
		}
	}
	if problems := validation.IsDNS1123Label(a.Namespace); a.Namespace != "" && len(problems) > 0 {
		errs = append(errs, field.Invalid(field.NewPath("namespace"), field.OmitValueType{}, problems[0]))
	}
	return invalid("User", a.Name, slices.Concat(errs, validateSeconds("ttlSeconds", a.TTLSeconds)))
}

// validateName refuses what would make two names look the same.
func validateName(path *field.Path, name string) field.ErrorList {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	switch {
	case name == "":
		return field.ErrorList{field.Required(path, "")}
	case len(name) > maxNameBytes:
		return field.ErrorList{field.TooLong(path, "", maxNameBytes)}
	case strings.ContainsFunc(name, unprintable) || strings.TrimSpace(name) != name:
		return field.ErrorList{field.Invalid(path, name, "must be printable text, with no space at either end")}
	}
	return nil
}

func validateSeconds(name string, seconds int64) field.ErrorList {
	if seconds < 0 || seconds > int64(auth.Lifetime/time.Second) {
		return field.ErrorList{field.Invalid(field.NewPath(name), seconds, "must be between 0 and 100 years")}
	}
	return nil
}

func invalid(typeName, name string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	if len(name) > maxNameBytes {
		name = ""
	}
	return apierrors.NewInvalid(schema.GroupKind{Group: auth.Group, Kind: typeName}, name, errs)
}
