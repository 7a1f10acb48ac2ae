package admissionregistration

import (
	"cmp"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateParamKind(check *define.Checker, params *registrationv1.ParamKind) {
	if params == nil {
		return
	}
	if at := check.At("apiVersion"); at.NotEmpty(params.APIVersion) {
		validateAPIVersion(at, params.APIVersion)
	}
	if at := check.At("kind"); at.NotEmpty(params.Kind) {
		at.Invalid(params.Kind, validation.IsDNS1035Label(strings.ToLower(params.Kind))...)
	}
}

func validateAPIVersion(check *define.Checker, apiVersion string) {
	parsed, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		check.Invalid(apiVersion, err.Error())
		return
	}
	check.DNSSubdomain(parsed.Group)
	check.Invalid(parsed.Version, validation.IsDNS1035Label(parsed.Version)...)
}

// validateBindingSpec checks the fields that both kinds of binding have.
func validateBindingSpec(
	check *define.Checker, policy string, params *registrationv1.ParamRef, match *registrationv1.MatchResources,
) {
	check.At("policyName").NotEmpty(policy)
	check.At("policyName").DNSSubdomain(policy)
	if params != nil {
		validateParamRef(check.At("paramRef"), params)
	}
	validateMatch(check.At("matchResources"), match)
}

func validateParamRef(check *define.Checker, params *registrationv1.ParamRef) {
	check.At("name").Invalid(params.Name, define.PathSegmentName(params.Name, false)...)
	check.At("selector").LabelSelector(params.Selector)
	switch {
	case params.Name == "" && params.Selector == nil:
		check.Required("one of name or selector must be specified")
	case params.Name != "" && params.Selector != nil:
		check.At("name").Forbidden("name and selector are mutually exclusive")
		check.At("selector").Forbidden("name and selector are mutually exclusive")
	}
	at := check.At("parameterNotFoundAction")
	if action := params.ParameterNotFoundAction; action == nil || *action == "" {
		at.Required("")
	} else {
		define.OneOf(at, *action, registrationv1.DenyAction, registrationv1.AllowAction)
	}
}

func paramKindCell(params *registrationv1.ParamKind) string {
	if params == nil {
		return define.Unset
	}
	return params.APIVersion + "/" + params.Kind
}

func paramRefCell(params *registrationv1.ParamRef) string {
	switch {
	case params != nil && params.Name != "":
		return cmp.Or(params.Namespace, "*") + "/" + params.Name
	case params != nil && params.Selector != nil:
		return params.Selector.String()
	}
	return define.Unset
}
