package pods

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func (r *specRules) validateContainers(check *define.Checker) {
	spec := r.spec
	if len(spec.Containers) == 0 {
		check.At(regularList).Required("")
	}
	names := map[string]bool{}
	for i := range spec.Containers {
		at, container := check.At(regularList).Index(i), &spec.Containers[i]
		r.validateContainer(at, container)
		define.Unique(at.At("name"), names, container.Name)
		r.validateProbesAndHooks(at, container)
		validateRestart(at, container, false)
	}
	validateHostPorts(check.At(regularList), spec.Containers)
	if spec.HostNetwork {
		validateHostNetworkPorts(check.At(regularList), spec.Containers)
	}
	for i := range spec.InitContainers {
		at, container := check.At(initList).Index(i), &spec.InitContainers[i]
		r.validateInitContainer(at, container)
		if container.Name != "" || names[""] {
			define.Unique(at.At("name"), names, container.Name)
		}
		// Init containers take turns, so a port can clash only with another of the same container.
		validateHostPorts(check.At(initList), spec.InitContainers[i:i+1])
	}
	if len(spec.EphemeralContainers) > 0 {
		r.validateEphemeralContainers(check.At(ephemeralList), names)
	}
}

// validateContainer has the rules for containers of all sorts.
func (r *specRules) validateContainer(check *define.Checker, container *corev1.Container) {
	check.At("name").DNSLabel(container.Name)
	if image := check.At("image"); image.NotEmpty(container.Image) && r.pod != nil {
		// A template may hold a blank, for a controller to replace.
		validateTrimmed(image, container.Image)
	}
	validatePullPolicy(check.At("imagePullPolicy"), container.ImagePullPolicy)
	define.OneOf(check.At("terminationMessagePolicy"), container.TerminationMessagePolicy,
		corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	validatePorts(check, container.Ports)
	r.validateEnvironment(check, container)
	r.validateMountsAndDevices(check, container)
	r.validateContainerResources(check.At("resources"), &container.Resources)
	r.validateResizePolicy(check, container.ResizePolicy)
	r.validateContainerSecurity(check, container.SecurityContext)
}

func validateTrimmed(check *define.Checker, text string) {
	if text != strings.TrimSpace(text) {
		check.Invalid(text, "must not have leading or trailing whitespace")
	}
}

func validatePullPolicy(check *define.Checker, policy corev1.PullPolicy) {
	define.OneOf(check, policy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
}

func (r *specRules) validateInitContainer(check *define.Checker, container *corev1.Container) {
	r.validateContainer(check, container)
	validateRestart(check, container, true)
	if isSidecar(container) {
		r.validateProbesAndHooks(check, container)
	} else {
		forbid(check, "may not be set for init containers without restartPolicy=Always", probesAndHooksOf(container)...)
	}
}

const restartAllGate = "RestartAllContainersOnContainerExits"

// validateRestart checks a container's own restart policy, and the rules that override it.
func validateRestart(check *define.Checker, container *corev1.Container, isInit bool) {
	const mostRules = 20
	policy, rules := container.RestartPolicy, container.RestartPolicyRules
	switch {
	case policy == nil && (isInit || len(rules) == 0): // kube-apiserver passes over the rules of such an init container.
		return
	case policy == nil:
		check.At("restartPolicy").Required("must be set when there are `restartPolicyRules`")
	case isInit && isSidecar(container) && len(rules) > 0 && !check.API.Enabled(restartAllGate):
		check.At("restartPolicyRules").Forbidden("may not be set for a sidecar, which always restarts")
		return
	default:
		define.OneOf(check.At("restartPolicy"), *policy, corev1.ContainerRestartPolicyAlways,
			corev1.ContainerRestartPolicyNever, corev1.ContainerRestartPolicyOnFailure)
	}
	check = check.At("restartPolicyRules")
	if len(rules) > mostRules {
		check.Add(field.TooLong(check.Path, "", mostRules))
	}
	for i, rule := range rules {
		validateRestartRule(check.Index(i), rule)
	}
}

func validateRestartRule(check *define.Checker, rule corev1.ContainerRestartRule) {
	const mostExitCodes = 255
	actions := []corev1.ContainerRestartRuleAction{corev1.ContainerRestartRuleActionRestart}
	if check.API.Enabled(restartAllGate) {
		actions = append(actions, corev1.ContainerRestartRuleActionRestartAllContainers)
	}
	define.OneOf(check.At("action"), rule.Action, actions...)
	check = check.At("exitCodes")
	if rule.ExitCodes == nil {
		check.Required("")
		return
	}
	define.OneOf(check.At("operator"), rule.ExitCodes.Operator,
		corev1.ContainerRestartRuleOnExitCodesOpIn, corev1.ContainerRestartRuleOnExitCodesOpNotIn)
	if len(rule.ExitCodes.Values) > mostExitCodes {
		check.Add(field.TooLong(check.At("values").Path, "", mostExitCodes))
	}
}

func validatePorts(container *define.Checker, ports []corev1.ContainerPort) {
	names := map[string]bool{}
	for i, port := range ports {
		at := container.At("ports").Index(i)
		if port.Name != "" {
			problems := validation.IsValidPortName(port.Name)
			at.At("name").Invalid(port.Name, problems...)
			if len(problems) == 0 {
				define.Unique(at.At("name"), names, port.Name)
			}
		}
		if port.ContainerPort == 0 {
			at.At("containerPort").Required("")
		} else {
			at.At("containerPort").Port(port.ContainerPort)
		}
		if port.HostPort != 0 {
			at.At("hostPort").Port(port.HostPort)
		}
		at.At("protocol").Protocol(port.Protocol)
	}
}

// validateHostPorts checks that containers which run at the same time want different ports of the node.
func validateHostPorts(check *define.Checker, containers []corev1.Container) {
	taken := map[string]bool{}
	for i := range containers {
		for j, port := range containers[i].Ports {
			if port.HostPort != 0 {
				at := check.Index(i).At("ports").Index(j).At("hostPort")
				define.Unique(at, taken, fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort))
			}
		}
	}
}

func validateHostNetworkPorts(check *define.Checker, containers []corev1.Container) {
	for i := range containers {
		for j, port := range containers[i].Ports {
			if port.HostPort != 0 && port.HostPort != port.ContainerPort {
				at := check.Index(i).At("ports").Index(j).At("hostPort")
				at.Invalid(port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
		}
	}
}
