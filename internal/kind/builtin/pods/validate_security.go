package pods

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/component-helpers/node/util/sysctl"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// hasUserNamespace reports whether a Pod's users are not those of its node.
func hasUserNamespace(spec *corev1.PodSpec) bool { return !ptr.Deref(spec.HostUsers, true) }

// validatePodSecurity checks the namespaces that a Pod shares, and its security context. The Checker is at the spec.
func validatePodSecurity(check *define.Checker, spec *corev1.PodSpec) {
	if hasUserNamespace(spec) {
		forbid(check, "may not be true when `hostUsers` is false",
			member{"hostNetwork", spec.HostNetwork && !check.API.Enabled("UserNamespacesHostNetworkSupport")},
			member{"HostPID", spec.HostPID}, member{"HostIPC", spec.HostIPC})
	}
	check = check.At("securityContext")
	if spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false) {
		check.At("shareProcessNamespace").Invalid(true, "may not be true together with `hostPID`")
	}
	security := spec.SecurityContext
	if security == nil {
		return
	}
	validateID(check, "fsGroup", security.FSGroup)
	validateID(check, "runAsUser", security.RunAsUser)
	validateID(check, "runAsGroup", security.RunAsGroup)
	validateGroups(check, security.SupplementalGroups)
	if policy := security.SupplementalGroupsPolicy; policy != nil {
		define.OneOf(check.At("supplementalGroupsPolicy"), *policy,
			corev1.SupplementalGroupsPolicyMerge, corev1.SupplementalGroupsPolicyStrict)
	}
	if policy := security.FSGroupChangePolicy; policy != nil {
		define.OneOf(check.At("fsGroupChangePolicy"), *policy,
			corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
	}
	if policy := security.SELinuxChangePolicy; policy != nil {
		allowed := []corev1.PodSELinuxChangePolicy{corev1.SELinuxChangePolicyRecursive}
		if check.API.Enabled("SELinuxMount") {
			allowed = append(allowed, corev1.SELinuxChangePolicyMountOption)
		}
		define.OneOf(check.At("seLinuxChangePolicy"), *policy, allowed...)
	}
	validateSysctls(check, spec)
	validateSeccompProfile(check, security.SeccompProfile)
	validateAppArmorProfile(check, security.AppArmorProfile)
	validateWindowsOptions(check, security.WindowsOptions)
}

// validateID checks an optional field with the number of a user or of a group, which have the same range.
func validateID(parent *define.Checker, name string, id *int64) {
	if id != nil {
		parent.At(name).Invalid(*id, validation.IsValidUserID(*id)...)
	}
}

func validateGroups(parent *define.Checker, groups []int64) {
	for i, group := range groups {
		parent.At("supplementalGroups").Index(i).Invalid(group, validation.IsValidGroupID(group)...)
	}
}

func validateSysctls(security *define.Checker, spec *corev1.PodSpec) {
	names := map[string]bool{}
	for i, setting := range spec.SecurityContext.Sysctls {
		at, name := security.At("sysctls").Index(i).At("name"), setting.Name
		switch {
		case name == "":
			at.Required("")
		case !isSysctlName(name):
			at.Invalid(name, "must be lower-case words that are joined by dots or slashes, in at most 253 characters")
		default:
			define.Unique(at, names, name)
		}
		switch namespace, _, _ := sysctl.GetNamespace(name); {
		case namespace == sysctl.NetNamespace && spec.HostNetwork:
			at.Invalid(name, "may not be set when `hostNetwork` is true")
		case namespace == sysctl.IPCNamespace && spec.HostIPC:
			at.Invalid(name, "may not be set when `hostIPC` is true")
		}
	}
}

func isSysctlName(name string) bool {
	const longest = 253
	if len(name) > longest {
		return false
	}
	for word := range strings.SplitSeq(strings.ReplaceAll(name, "/", "."), ".") {
		if !isWord(word, lowerCase+digits, "-_") {
			return false
		}
	}
	return true
}

func (r *specRules) validateContainerSecurity(container *define.Checker, security *corev1.SecurityContext) {
	if security == nil {
		return
	}
	check := container.At("securityContext")
	validateID(check, "runAsUser", security.RunAsUser)
	validateID(check, "runAsGroup", security.RunAsGroup)
	if !ptr.Deref(security.AllowPrivilegeEscalation, true) {
		if ptr.Deref(security.Privileged, false) {
			check.Invalid(security, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		}
		if security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "CAP_SYS_ADMIN") {
			check.Invalid(security, "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
		}
	}
	if mount := security.ProcMount; mount != nil {
		define.OneOf(check.At("procMount"), *mount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
		if *mount == corev1.UnmaskedProcMount && !hasUserNamespace(r.spec) {
			check.At("procMount").Invalid(*mount, "needs `hostUsers` to be false")
		}
	}
	validateSeccompProfile(check, security.SeccompProfile)
	validateAppArmorProfile(check, security.AppArmorProfile)
	validateWindowsOptions(check, security.WindowsOptions)
}
