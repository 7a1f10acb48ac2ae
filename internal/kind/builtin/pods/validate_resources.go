package pods

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// nameRule checks the name of a resource.
type nameRule func(*define.Checker, corev1.ResourceName)

// ValidateOverhead checks the overhead of a Pod or of a RuntimeClass, which has the rules of a container's limits.
func ValidateOverhead(check *define.Checker, overhead corev1.ResourceList) {
	validateRequirements(check, &corev1.ResourceRequirements{Limits: overhead}, (*define.Checker).ContainerResourceName)
}

func (r *specRules) validateContainerResources(check *define.Checker, resources *corev1.ResourceRequirements) {
	validateRequirements(check, resources, (*define.Checker).ContainerResourceName)
	if len(resources.Claims) > 0 {
		r.validateClaimUses(check.At("claims"), resources.Claims)
	}
}

func validateRequirements(check *define.Checker, resources *corev1.ResourceRequirements, validateName nameRule) {
	var hasHugePages, hasCPUOrMemory bool
	validateList := func(listName string, list corev1.ResourceList) {
		for name, quantity := range list {
			at := check.At(listName).Key(string(name))
			validateName(at, name)
			at.ResourceQuantity(name, quantity)
			if define.IsHugePages(name) && !isWholePages(name, quantity) {
				at.Invalid(quantity.String(), "must be a whole number of pages of the size in its name")
			}
			hasHugePages = hasHugePages || define.IsHugePages(name)
			hasCPUOrMemory = hasCPUOrMemory || isCPUOrMemory(name)
		}
	}
	validateList("limits", resources.Limits)
	validateList("requests", resources.Requests)
	for name, request := range resources.Requests {
		switch limit, limited := resources.Limits[name]; {
		case !canOvercommit(name) && !limited:
			check.At("limits").Required("Limit must be set for non overcommitable resources")
		case !canOvercommit(name) && request.Cmp(limit) != 0:
			check.At("requests").Invalid(request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit))
		case limited && request.Cmp(limit) > 0:
			check.At("requests").Invalid(request.String(),
				fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
	if hasHugePages && !hasCPUOrMemory {
		check.Forbidden("huge pages need a request or a limit for cpu or memory too")
	}
}

func isWholePages(name corev1.ResourceName, quantity resource.Quantity) bool {
	const longestSize, longestExponent = 63, len("e-18")
	text := strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix)
	// Parsing a number with very many digits, written out or as an exponent, would take long.
	exponent := strings.LastIndexAny(text, "eE")
	if len(text) > longestSize || (exponent >= 0 && len(text)-exponent > longestExponent) {
		return false
	}
	size, err := resource.ParseQuantity(text)
	return err == nil && size.Value() > 0 && size.MilliValue()%1000 == 0 && quantity.Value()%size.Value() == 0
}

// validateClaimUses checks which of the Pod's claims a container uses: each either whole, or by its requests.
func (r *specRules) validateClaimUses(check *define.Checker, claims []corev1.ResourceClaim) {
	seen, usedInPart := map[corev1.ResourceClaim]bool{}, map[string]bool{}
	for i, claim := range claims {
		at := check.Index(i)
		if !at.NotEmpty(claim.Name) {
			continue
		}
		usedWhole := seen[corev1.ResourceClaim{Name: claim.Name}]
		if usedWhole || seen[claim] || (claim.Request == "" && usedInPart[claim.Name]) {
			at.Duplicate(claim.Name)
		}
		if claim.Request != "" && !usedWhole {
			at.At("request").DNSLabel(claim.Request)
			usedInPart[claim.Name] = true
		}
		seen[claim] = true
		if !r.claims[claim.Name] {
			check.Add(field.NotFound(at.Path, claim.Name))
		}
	}
}

func (r *specRules) validateResourceClaims(check *define.Checker) {
	if len(r.spec.ResourceClaims) == 0 {
		return
	}
	r.claims = map[string]bool{}
	for i, claim := range r.spec.ResourceClaims {
		at := check.At("resourceClaims").Index(i)
		if claim.Name != "" && r.claims[claim.Name] {
			at.At("name").Duplicate(claim.Name)
		} else {
			at.At("name").DNSLabel(claim.Name)
		}
		r.claims[claim.Name] = true
		if (claim.ResourceClaimName == nil) == (claim.ResourceClaimTemplateName == nil) {
			at.Invalid(claim.Name, "must have exactly one of `resourceClaimName` and `resourceClaimTemplateName`")
		}
		at.At("resourceClaimName").NameIfSet(claim.ResourceClaimName)
		at.At("resourceClaimTemplateName").NameIfSet(claim.ResourceClaimTemplateName)
	}
}

// validatePodResources checks the resources of the Pod as a whole. The Checker is at the spec.
func (r *specRules) validatePodResources(check *define.Checker) {
	if len(r.spec.Overhead) > 0 {
		ValidateOverhead(check.At("overhead"), r.spec.Overhead)
	}
	resources := r.spec.Resources
	if resources == nil {
		return
	}
	check = check.At("resources")
	if isWindows(r.spec) {
		check.Forbidden(notOnWindows)
		return
	}
	if resources.Claims != nil {
		check.At("claims").Forbidden("only containers can use claims")
		r.validateClaimUses(check.At("claims"), resources.Claims)
	}
	validateRequirements(check, resources, validatePodResourceName)
	for name, needed := range peakOf(r.spec, requestsOf) {
		if request, found := resources.Requests[name]; found && needed.Cmp(request) > 0 {
			check.At("requests").Key(string(name)).Invalid(request.String(),
				"must be at least what the containers request together, which is "+needed.String())
		}
	}
	for name, needed := range peakOf(r.spec, limitsOf) {
		if limit, found := resources.Limits[name]; found && define.IsHugePages(name) && needed.Cmp(limit) > 0 {
			check.At("limits").Key(string(name)).Invalid(limit.String(),
				"must be at least the containers' limits together, which are "+needed.String())
		}
	}
	for i := range r.spec.Containers {
		for name, own := range r.spec.Containers[i].Resources.Limits {
			if limit, found := resources.Limits[name]; found && own.Cmp(limit) > 0 {
				check.At(regularList).Index(i).Key(string(name)).At("limits").Invalid(own.String(),
					"must be less than or equal to the Pod's limit")
			}
		}
	}
}

func validatePodResourceName(check *define.Checker, name corev1.ResourceName) {
	faults := len(check.Errors())
	check.ResourceName(name)
	if len(check.Errors()) == faults && !define.IsHugePages(name) {
		define.OneOf(check, name, corev1.ResourceCPU, corev1.ResourceHugePagesPrefix, corev1.ResourceMemory)
	}
}

// validateResizePolicy checks a container's policies. For most faults, kube-apiserver blames the whole list.
func (r *specRules) validateResizePolicy(container *define.Checker, policies []corev1.ContainerResizePolicy) {
	seen := map[corev1.ResourceName]bool{}
	for i, policy := range policies {
		check := container.At("resizePolicy")
		define.Unique(check.Index(i), seen, policy.ResourceName)
		if check.NotEmpty(string(policy.ResourceName)) {
			define.OneOf(check, policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		}
		if check.NotEmpty(string(policy.RestartPolicy)) {
			define.OneOf(check, policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
		}
		if r.spec.RestartPolicy == corev1.RestartPolicyNever && policy.RestartPolicy != corev1.NotRequired {
			check.Invalid(policy.RestartPolicy, "must be NotRequired when the Pod's `restartPolicy` is Never")
		}
	}
}
