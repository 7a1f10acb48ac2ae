package pods

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validatePodSecurity(check *define.Checker, security *corev1.PodSecurityContext) {
	if security == nil {
		return
	}
	validateIDs(check, map[string]*int64{
		"runAsUser":  security.RunAsUser,
		"runAsGroup": security.RunAsGroup,
		"fsGroup":    security.FSGroup,
	})
	for i, group := range security.SupplementalGroups {
		check.At("supplementalGroups").Index(i).Invalid(group, validation.IsValidGroupID(group)...)
	}
	if policy := security.FSGroupChangePolicy; policy != nil {
		define.OneOf(check.At("fsGroupChangePolicy"),
			*policy, corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
	}
	if len(security.Sysctls) > 0 {
		validateSysctls(check.At("sysctls"), security.Sysctls)
	}
	validateProfiles(check, security.SeccompProfile, security.AppArmorProfile)
}

func validateSysctls(check *define.Checker, sysctls []corev1.Sysctl) {
	wellFormed := regexp.MustCompile(`^[a-z0-9]([-_a-z0-9]*[a-z0-9])?([./][a-z0-9]([-_a-z0-9]*[a-z0-9])?)*$`)
	names := map[string]bool{}
	for i, sysctl := range sysctls {
		at := check.Index(i).At("name")
		if at.NotEmpty(sysctl.Name) && !wellFormed.MatchString(sysctl.Name) {
			at.Invalid(sysctl.Name, "must be lower-case words that are joined by dots or slashes")
		}
		define.Unique(at, names, sysctl.Name)
	}
}

func validateContainerSecurity(check *define.Checker, security *corev1.SecurityContext) {
	if security == nil {
		return
	}
	validateIDs(check, map[string]*int64{"runAsUser": security.RunAsUser, "runAsGroup": security.RunAsGroup})
	if !ptr.Deref(security.AllowPrivilegeEscalation, true) {
		if ptr.Deref(security.Privileged, false) {
			check.Invalid(security, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		}
		if security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "CAP_SYS_ADMIN") {
			check.Invalid(security, "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
		}
	}
	if security.ProcMount != nil {
		define.OneOf(check.At("procMount"), *security.ProcMount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
	}
	validateProfiles(check, security.SeccompProfile, security.AppArmorProfile)
}

func validateIDs(check *define.Checker, ids map[string]*int64) {
	for name, id := range ids {
		if id != nil {
			check.At(name).Invalid(*id, validation.IsValidUserID(*id)...)
		}
	}
}

func validateProfiles(check *define.Checker, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	if seccomp != nil {
		validateProfile(check.At("seccompProfile"), string(seccomp.Type), seccomp.LocalhostProfile)
	}
	if appArmor != nil {
		validateProfile(check.At("appArmorProfile"), string(appArmor.Type), appArmor.LocalhostProfile)
	}
}

func validateProfile(check *define.Checker, of string, local *string) {
	if check.At("type").NotEmpty(of) {
		define.OneOf(check.At("type"), of, "Localhost", "RuntimeDefault", "Unconfined")
	}
	if of == "Localhost" && local == nil {
		check.At("localhostProfile").Required("must be set when the type is Localhost")
	} else if of != "Localhost" && local != nil {
		check.At("localhostProfile").Invalid(*local, "can only be set when the type is Localhost")
	}
}
