package resource

import (
	"fmt"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	devicecel "k8s.io/dynamic-resource-allocation/cel"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func defaultDeviceClaim(devices *resourcev1.DeviceClaim) {
	askForOne := func(mode *resourcev1.DeviceAllocationMode, count *int64) {
		define.OrDefault(mode, resourcev1.DeviceAllocationModeExactCount)
		if *mode == resourcev1.DeviceAllocationModeExactCount {
			define.OrDefault(count, 1)
		}
	}
	for _, request := range devices.Requests {
		if exact := request.Exactly; exact != nil {
			askForOne(&exact.AllocationMode, &exact.Count)
			defaultTolerations(exact.Tolerations)
		}
		for i := range request.FirstAvailable {
			alternative := &request.FirstAvailable[i]
			askForOne(&alternative.AllocationMode, &alternative.Count)
			defaultTolerations(alternative.Tolerations)
		}
	}
}

// requestNames has the names by which a claim's requests and subrequests can be referred to.
type requestNames map[string]bool

func requestNamesOf(devices *resourcev1.DeviceClaim) requestNames {
	names := requestNames{}
	for _, request := range devices.Requests {
		names[request.Name] = true
		for _, alternative := range request.FirstAvailable {
			names[request.Name+"/"+alternative.Name] = true
		}
	}
	return names
}

func (n requestNames) validateReference(check *define.Checker, name string) {
	if !n[name] {
		check.Invalid(name, "must name one of the claim's requests, or a subrequest as <request>/<subrequest>")
		return
	}
	for part := range strings.SplitSeq(name, "/") {
		validateLabel(check, part)
	}
}

func (n requestNames) validateReferences(check *define.Checker, names []string) {
	validateSet(check, names, resourcev1.DeviceRequestsMaxSize, n.validateReference)
}

// claimChecker has what the rules of one part of a claim's spec need to know about the others.
type claimChecker struct {
	requests requestNames
	// constrained has the attributes that the constraints refer to.
	constrained sets.Set[resourcev1.FullyQualifiedName]
	// derivedCost is the cost of the derived attributes that have been checked so far.
	derivedCost uint64
}

func validateDeviceClaim(check *define.Checker, devices *resourcev1.DeviceClaim) {
	c := &claimChecker{requests: requestNamesOf(devices), constrained: sets.New[resourcev1.FullyQualifiedName]()}
	validateList(check.At("constraints"), devices.Constraints, resourcev1.DeviceConstraintsMaxSize, c.validateConstraint)
	names := map[string]bool{}
	validateList(check.At("requests"), devices.Requests, resourcev1.DeviceRequestsMaxSize,
		func(at *define.Checker, request resourcev1.DeviceRequest) {
			uniqueKey(at, "name", names, request.Name)
			c.validateRequest(at, request)
		})
	validateList(check.At("config"), devices.Config, resourcev1.DeviceConfigMaxSize,
		func(at *define.Checker, config resourcev1.DeviceClaimConfiguration) {
			c.requests.validateReferences(at.At("requests"), config.Requests)
			validateConfiguration(at, config.DeviceConfiguration)
		})
	if limit := uint64(resourcev1.DeviceClaimDerivedAttributeCELMaxCost); c.derivedCost > limit {
		check.At("requests").Forbidden(fmt.Sprintf("the derived attributes together may cost more than %d", limit))
	}
}

func (c *claimChecker) validateConstraint(check *define.Checker, constraint resourcev1.DeviceConstraint) {
	c.requests.validateReferences(check.At("requests"), constraint.Requests)
	switch {
	case constraint.MatchAttribute != nil:
		validateFullAttributeName(check.At("matchAttribute"), *constraint.MatchAttribute)
		c.constrained.Insert(*constraint.MatchAttribute)
	case constraint.DistinctAttribute != nil:
		validateFullAttributeName(check.At("distinctAttribute"), *constraint.DistinctAttribute)
		c.constrained.Insert(*constraint.DistinctAttribute)
	case check.API.Enabled("DRAConsumableCapacity"):
		check.Required("one of matchAttribute or distinctAttribute is required")
	default:
		check.At("matchAttribute").Required("")
	}
}

func (c *claimChecker) validateRequest(check *define.Checker, request resourcev1.DeviceRequest) {
	validateLabel(check.At("name"), request.Name)
	exactlyOne(check, "exactly and firstAvailable", request.Exactly != nil, len(request.FirstAvailable) > 0)
	c.validateAlternatives(check.At("firstAvailable"), request.FirstAvailable)
	if request.Exactly != nil {
		c.validateDevices(check.At("exactly"), *request.Exactly)
	}
}

func (c *claimChecker) validateAlternatives(check *define.Checker, alternatives []resourcev1.DeviceSubRequest) {
	names := map[string]bool{}
	validateList(check, alternatives, resourcev1.FirstAvailableDeviceRequestMaxSize,
		func(at *define.Checker, request resourcev1.DeviceSubRequest) {
			validateLabel(at.At("name"), request.Name)
			uniqueKey(at, "name", names, request.Name)
			c.validateDevices(at, resourcev1.ExactDeviceRequest{
				DeviceClassName:   request.DeviceClassName,
				Selectors:         request.Selectors,
				AllocationMode:    request.AllocationMode,
				Count:             request.Count,
				Tolerations:       request.Tolerations,
				DerivedAttributes: request.DerivedAttributes,
			})
		})
}

// validateDevices checks what a request or a subrequest asks for.
func (c *claimChecker) validateDevices(check *define.Checker, request resourcev1.ExactDeviceRequest) {
	check.At("deviceClassName").NotEmpty(request.DeviceClassName)
	check.At("deviceClassName").DNSSubdomain(request.DeviceClassName)
	validateSelectors(check.At("selectors"), request.Selectors)
	mode, count := request.AllocationMode, request.Count
	define.OneOf(check.At("allocationMode"), mode,
		resourcev1.DeviceAllocationModeAll, resourcev1.DeviceAllocationModeExactCount)
	if mode == resourcev1.DeviceAllocationModeAll && count != 0 {
		check.At("count").Invalid(count, "must not be specified when allocationMode is All")
	}
	if mode == resourcev1.DeviceAllocationModeExactCount && count <= 0 {
		check.At("count").Invalid(count, "must be greater than zero")
	}
	// Kubernetes documents a limit on their number, and does not enforce it.
	for i, toleration := range request.Tolerations {
		validateToleration(check.At("tolerations").Index(i), toleration)
	}
	validateList(check.At("derivedAttributes"), request.DerivedAttributes,
		resourcev1.DeviceDerivedAttributesMaxSize, c.validateDerivedAttribute)
}

func (c *claimChecker) validateDerivedAttribute(check *define.Checker, attribute resourcev1.DeviceDerivedAttribute) {
	if check.At("name").NotEmpty(string(attribute.Name)) && !c.constrained.Has(attribute.Name) {
		check.At("name").Invalid(attribute.Name, "must be the matchAttribute or distinctAttribute of a constraint")
	}
	if at := check.At("expression"); at.NotEmpty(attribute.Expression) {
		cost := validateExpression(at, attribute.Expression, devicecel.Options{DerivedAttribute: true})
		// An estimate can be the largest integer, so it is capped to keep the sum from overflowing.
		c.derivedCost += min(cost, resourcev1.DeviceClaimDerivedAttributeCELMaxCost+1)
	}
}
