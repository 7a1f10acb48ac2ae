package pods

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Seccomp and AppArmor have the same types of profile, and each had annotations before it had fields.
const (
	localhostProfile      = "Localhost"
	runtimeDefaultProfile = "RuntimeDefault"
	unconfinedProfile     = "Unconfined"

	appArmorKeyPrefix = corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix
	// longestAppArmorName is PATH_MAX, without the terminating zero.
	longestAppArmorName = 4095
)

// profile is a seccomp or an AppArmor profile. Only one of the type Localhost has a name.
type profile struct {
	of, name string
}

// appArmorProfileOf reads the value of an annotation.
func appArmorProfileOf(annotation string) (_ profile, known bool) {
	if name, local := strings.CutPrefix(annotation, corev1.DeprecatedAppArmorBetaProfileNamePrefix); local {
		return profile{of: localhostProfile, name: name}, true
	}
	switch annotation {
	case corev1.DeprecatedAppArmorBetaProfileRuntimeDefault:
		return profile{of: runtimeDefaultProfile}, true
	case corev1.DeprecatedAppArmorBetaProfileNameUnconfined:
		return profile{of: unconfinedProfile}, true
	}
	return profile{}, false
}

// seccompProfileOf reads the value of an annotation. It has the values of AppArmor, and one more.
func seccompProfileOf(annotation string) (_ profile, known bool) {
	if annotation == corev1.DeprecatedSeccompProfileDockerDefault {
		return profile{of: runtimeDefaultProfile}, true
	}
	return appArmorProfileOf(annotation)
}

func validateSeccompAnnotation(check *define.Checker, annotation string) {
	annotated, known := seccompProfileOf(annotation)
	if !known {
		check.Invalid(annotation, "must be runtime/default, docker/default or unconfined, or start with localhost/")
	}
	validateRelativePath(check, annotated.name)
}

func validateSeccompProfile(security *define.Checker, seccomp *corev1.SeccompProfile) {
	if seccomp == nil {
		return
	}
	check := security.At("seccompProfile")
	validateProfileType(check.At("type"), string(seccomp.Type))
	switch name, local := seccomp.LocalhostProfile, seccomp.Type == localhostProfile; {
	case local && name == nil:
		check.At("localhostProfile").Required("must be set when the type is Localhost")
	case local:
		validateRelativePath(check.At("localhostProfile"), *name)
	case name != nil:
		check.At("localhostProfile").Invalid(*name, "can only be set when the type is Localhost")
	}
}

func validateAppArmorProfile(security *define.Checker, appArmor *corev1.AppArmorProfile) {
	if appArmor == nil {
		return
	}
	validateProfileType(security.At("appArmorProfile", "type"), string(appArmor.Type))
	check, name := security.At("appArmorProfile", "localhostProfile"), ptr.Deref(appArmor.LocalhostProfile, "")
	switch appArmor.Type {
	case localhostProfile:
		if name == "" {
			check.Required("must be set when the type is Localhost")
		}
		validateTrimmed(check, name)
		check.MaxBytes(name, longestAppArmorName)
	case runtimeDefaultProfile, unconfinedProfile:
		if appArmor.LocalhostProfile != nil {
			check.Invalid(name, "can only be set when the type is Localhost")
		}
	}
}

func validateProfileType(check *define.Checker, of string) {
	if check.NotEmpty(of) {
		define.OneOf(check, of, localhostProfile, runtimeDefaultProfile, unconfinedProfile)
	}
}

// validateProfilesAgree checks that no annotation contradicts a profile's field. The Checker is at the spec.
func validateProfilesAgree(check *define.Checker, annotations map[string]string, spec *corev1.PodSpec) {
	if len(annotations) == 0 {
		return
	}
	compareSeccomp := func(owner *define.Checker, key string, seccomp *corev1.SeccompProfile) {
		if annotation, found := annotations[key]; found && seccomp != nil {
			annotated, _ := seccompProfileOf(annotation)
			at := owner.At("securityContext", "seccompProfile")
			validateAgreement(at, annotated, string(seccomp.Type), seccomp.LocalhostProfile)
		}
	}
	if spec.SecurityContext != nil {
		compareSeccomp(check, corev1.SeccompPodAnnotationKey, spec.SecurityContext.SeccompProfile)
	}
	for at, container := range allContainers(spec) {
		if security := container.SecurityContext; security != nil && security.SeccompProfile != nil {
			compareSeccomp(at.in(check), corev1.SeccompContainerAnnotationKeyPrefix+container.Name, security.SeccompProfile)
		}
		appArmor := effectiveAppArmor(spec, container)
		if appArmor == nil || isWindows(spec) {
			continue
		}
		if annotation, found := annotations[appArmorKeyPrefix+container.Name]; found {
			annotated, _ := appArmorProfileOf(annotation)
			validateAgreement(at.in(check).At("securityContext", "appArmorProfile"),
				annotated, string(appArmor.Type), appArmor.LocalhostProfile)
		}
	}
}

func validateAgreement(check *define.Checker, annotated profile, of string, name *string) {
	switch {
	case of != localhostProfile && of != runtimeDefaultProfile && of != unconfinedProfile:
		// The type has been refused already.
	case of != annotated.of:
		check.At("type").Forbidden("the profile's annotation has another type")
	case of == localhostProfile && (name == nil || *name != annotated.name):
		check.At("localhostProfile").Forbidden("the profile's annotation has another name")
	}
}

// effectiveAppArmor returns a container's own profile, or else that of its Pod, or nil.
func effectiveAppArmor(spec *corev1.PodSpec, container *corev1.Container) *corev1.AppArmorProfile {
	if own := container.SecurityContext; own != nil && own.AppArmorProfile != nil {
		return own.AppArmorProfile
	}
	if spec.SecurityContext == nil {
		return nil
	}
	return spec.SecurityContext.AppArmorProfile
}

// adoptAppArmorAnnotations gives each container of a new Pod the profile that only its annotation has. It warns of
// those annotations itself, as a later look at the Pod could not tell them from ones that repeat a field.
func adoptAppArmorAnnotations(ctx context.Context, pod *corev1.Pod) {
	if len(pod.Annotations) == 0 || isWindows(&pod.Spec) {
		return
	}
	for _, container := range allContainers(&pod.Spec) {
		key := appArmorKeyPrefix + container.Name
		annotation, found := pod.Annotations[key]
		if !found || (container.SecurityContext != nil && container.SecurityContext.AppArmorProfile != nil) {
			continue
		}
		adopted := appArmorFieldOf(annotation)
		if adopted != nil && define.Equal(adopted, effectiveAppArmor(&pod.Spec, container)) {
			continue
		}
		if adopted != nil {
			define.OrNew(&container.SecurityContext, corev1.SecurityContext{}).AppArmorProfile = adopted
		}
		warning.AddWarning(ctx, "", appArmorWarning(nil, key))
	}
}

// appArmorFieldOf returns nil for an annotation that no valid field can express.
func appArmorFieldOf(annotation string) *corev1.AppArmorProfile {
	annotated, known := appArmorProfileOf(annotation)
	switch name := annotated.name; {
	case !known:
		return nil
	case annotated.of != localhostProfile:
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileType(annotated.of)}
	case name == "" || name != strings.TrimSpace(name) || len(name) > longestAppArmorName:
		return nil
	default:
		return &corev1.AppArmorProfile{Type: localhostProfile, LocalhostProfile: &name}
	}
}
