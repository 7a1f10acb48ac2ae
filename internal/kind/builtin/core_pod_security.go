package builtin

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

func validatePodSecurity(check *checker, security *corev1.PodSecurityContext) {
	if security == nil {
		return
	}
	validateIDs(check, map[string]*int64{"runAsUser": security.RunAsUser, "runAsGroup": security.RunAsGroup, "fsGroup": security.FSGroup})
	for i, group := range security.SupplementalGroups {
		check.at("supplementalGroups").index(i).invalid(group, validation.IsValidGroupID(group)...)
	}
	if policy := security.FSGroupChangePolicy; policy != nil {
		oneOf(check.at("fsGroupChangePolicy"), *policy, corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
	}
	if len(security.Sysctls) > 0 {
		validateSysctls(check.at("sysctls"), security.Sysctls)
	}
	validateProfiles(check, security.SeccompProfile, security.AppArmorProfile)
}

func validateSysctls(check *checker, sysctls []corev1.Sysctl) {
	wellFormed := regexp.MustCompile(`^[a-z0-9]([-_a-z0-9]*[a-z0-9])?([./][a-z0-9]([-_a-z0-9]*[a-z0-9])?)*$`)
	names := map[string]bool{}
	for i, sysctl := range sysctls {
		at := check.index(i).at("name")
		if at.present(sysctl.Name) && !wellFormed.MatchString(sysctl.Name) {
			at.invalid(sysctl.Name, "must be lower-case words that are joined by dots or slashes")
		}
		unique(at, names, sysctl.Name)
	}
}

func validateContainerSecurity(check *checker, security *corev1.SecurityContext) {
	if security == nil {
		return
	}
	validateIDs(check, map[string]*int64{"runAsUser": security.RunAsUser, "runAsGroup": security.RunAsGroup})
	if !ptr.Deref(security.AllowPrivilegeEscalation, true) {
		if ptr.Deref(security.Privileged, false) {
			check.invalid(security, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		}
		if security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "CAP_SYS_ADMIN") {
			check.invalid(security, "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
		}
	}
	if security.ProcMount != nil {
		oneOf(check.at("procMount"), *security.ProcMount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
	}
	validateProfiles(check, security.SeccompProfile, security.AppArmorProfile)
}

func validateIDs(check *checker, ids map[string]*int64) {
	for name, id := range ids {
		if id != nil {
			check.at(name).invalid(*id, validation.IsValidUserID(*id)...)
		}
	}
}

func validateProfiles(check *checker, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	if seccomp != nil {
		validateProfile(check.at("seccompProfile"), string(seccomp.Type), seccomp.LocalhostProfile)
	}
	if appArmor != nil {
		validateProfile(check.at("appArmorProfile"), string(appArmor.Type), appArmor.LocalhostProfile)
	}
}

func validateProfile(check *checker, of string, local *string) {
	if check.at("type").present(of) {
		oneOf(check.at("type"), of, "Localhost", "RuntimeDefault", "Unconfined")
	}
	if of == "Localhost" && local == nil {
		check.at("localhostProfile").required("must be set when the type is Localhost")
	} else if of != "Localhost" && local != nil {
		check.at("localhostProfile").invalid(*local, "can only be set when the type is Localhost")
	}
}
