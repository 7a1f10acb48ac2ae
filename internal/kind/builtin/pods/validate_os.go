package pods

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const notOnWindows = "cannot be set for a windows pod"

func isWindows(spec *corev1.PodSpec) bool { return spec.OS != nil && spec.OS.Name == corev1.Windows }

// validateOS refuses the fields that mean nothing on the Pod's operating system. The Checker is at the spec.
func validateOS(check *define.Checker, spec *corev1.PodSpec) {
	if spec.OS == nil || !check.At("os", "name").NotEmpty(string(spec.OS.Name)) {
		return
	}
	define.OneOf(check.At("os"), spec.OS.Name, corev1.Linux, corev1.Windows)
	switch spec.OS.Name {
	case corev1.Linux:
		forbidWindowsFields(check, spec)
	case corev1.Windows:
		forbidLinuxFields(check, spec)
	}
}

func forbidWindowsFields(check *define.Checker, spec *corev1.PodSpec) {
	const why = "cannot be set for a linux pod"
	if security := spec.SecurityContext; security != nil && security.WindowsOptions != nil {
		check.At("securityContext", "windowsOptions").Forbidden(why)
	}
	for at, container := range allContainers(spec) {
		if security := container.SecurityContext; security != nil && security.WindowsOptions != nil {
			at.in(check).At("securityContext", "windowsOptions").Forbidden(why)
		}
	}
}

func forbidLinuxFields(check *define.Checker, spec *corev1.PodSpec) {
	forbid(check, notOnWindows,
		member{"hostIPC", spec.HostIPC},
		member{"hostPID", spec.HostPID},
		member{"hostUsers", spec.HostUsers != nil},
		member{"shareProcessNamespace", spec.ShareProcessNamespace != nil})
	if security := spec.SecurityContext; security != nil {
		forbid(check.At("securityContext"), notOnWindows,
			member{"appArmorProfile", security.AppArmorProfile != nil},
			member{"fsGroup", security.FSGroup != nil},
			member{"fsGroupChangePolicy", security.FSGroupChangePolicy != nil},
			member{"runAsGroup", security.RunAsGroup != nil},
			member{"runAsUser", security.RunAsUser != nil},
			member{"seLinuxChangePolicy", security.SELinuxChangePolicy != nil},
			member{"seLinuxOptions", security.SELinuxOptions != nil},
			member{"seccompProfile", security.SeccompProfile != nil},
			member{"supplementalGroups", security.SupplementalGroups != nil},
			member{"supplementalGroupsPolicy", security.SupplementalGroupsPolicy != nil},
			member{"sysctls", len(security.Sysctls) > 0})
	}
	for at, container := range allContainers(spec) {
		if security := container.SecurityContext; security != nil {
			forbid(at.in(check).At("securityContext"), notOnWindows,
				member{"allowPrivilegeEscalation", security.AllowPrivilegeEscalation != nil},
				member{"appArmorProfile", security.AppArmorProfile != nil},
				member{"capabilities", security.Capabilities != nil},
				member{"privileged", security.Privileged != nil},
				member{"procMount", security.ProcMount != nil},
				member{"readOnlyRootFilesystem", security.ReadOnlyRootFilesystem != nil},
				member{"runAsGroup", security.RunAsGroup != nil},
				member{"runAsUser", security.RunAsUser != nil},
				member{"seLinuxOptions", security.SELinuxOptions != nil},
				member{"seccompProfile", security.SeccompProfile != nil})
		}
	}
}

// validateHostProcesses checks that either no container is a process of a Windows node, or all are.
func validateHostProcesses(check *define.Checker, spec *corev1.PodSpec) {
	var ofPod *bool
	if security := spec.SecurityContext; security != nil && security.WindowsOptions != nil {
		ofPod = security.WindowsOptions.HostProcess
	}
	some, all := false, true
	for at, container := range allContainers(spec) {
		var own *bool
		if security := container.SecurityContext; security != nil && security.WindowsOptions != nil {
			own = security.WindowsOptions.HostProcess
		}
		if own != nil && ofPod != nil && *own != *ofPod {
			at.in(check).At("securityContext", "windowsOptions", "hostProcess").Invalid(*own,
				"must be unset, or the same as in the Pod's security context")
		}
		isHostProcess := ptr.Deref(cmp.Or(own, ofPod), false)
		some, all = some || isHostProcess, all && isHostProcess
	}
	if some && !all {
		check.Invalid("", "if one container has `hostProcess`, all must have it")
	}
	if some && !spec.HostNetwork {
		check.At("hostNetwork").Invalid(false, "must be true for containers with `hostProcess`")
	}
}

func validateWindowsOptions(security *define.Checker, options *corev1.WindowsSecurityContextOptions) {
	const largestCredentialSpec = 64 << 10
	if options == nil {
		return
	}
	check := security.At("windowsOptions")
	check.At("gmsaCredentialSpecName").NameIfSet(options.GMSACredentialSpecName)
	if text := options.GMSACredentialSpec; text != nil && (*text == "" || len(*text) > largestCredentialSpec) {
		check.At("gmsaCredentialSpec").Invalid(*text, "must not be empty, or larger than 64 KiB")
	}
	if options.RunAsUserName != nil {
		validateWindowsAccount(check.At("runAsUserName"), *options.RunAsUserName)
	}
}

// validateWindowsAccount requires USER or DOMAIN\USER.
func validateWindowsAccount(check *define.Checker, account string) {
	const longestUser = 104
	domain, user, hasDomain := strings.Cut(account, `\`)
	if !hasDomain {
		user = account
	}
	switch {
	case strings.ContainsFunc(account, func(r rune) bool { return r < ' ' || r == '\x7f' }):
		check.Invalid(account, "must not contain control characters")
	case hasDomain && !isWindowsDomain(domain):
		check.Invalid(account, "the domain must be a NetBIOS name, or a DNS name of fewer than 256 characters")
	case len(user) > longestUser:
		check.Invalid(account, "the user must have at most 104 characters")
	case strings.Trim(user, ". ") == "":
		check.Invalid(account, "the user must have more than dots and spaces")
	case strings.ContainsAny(user, `"*+,/:;<=>?@[\]|`):
		check.Invalid(account, `the user must contain none of "*+,/:;<=>?@[\]|`)
	}
}

func isWindowsDomain(domain string) bool {
	const longestNetBIOS, longestDNS, longestLabel = 15, 255, 63
	if domain == "" || len(domain) > longestDNS {
		return false
	}
	isNetBIOS := len([]rune(domain)) <= longestNetBIOS && domain[0] != '.' && !strings.ContainsAny(domain, `"*/:<>?|`)
	return isNetBIOS || isHostName(domain, longestLabel)
}
