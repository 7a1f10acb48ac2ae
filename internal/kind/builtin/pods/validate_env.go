package pods

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/volumesource"
)

func (r *specRules) validateEnvironment(check *define.Checker, container *corev1.Container) {
	for i, variable := range container.Env {
		at := check.At("env").Index(i)
		validateVariableName(at.At("name"), variable.Name)
		if variable.ValueFrom != nil {
			r.validateValueSource(at.At("valueFrom"), variable)
		}
	}
	for i, source := range container.EnvFrom {
		at := check.At("envFrom").Index(i)
		if source.Prefix != "" {
			validateVariableName(at.At("prefix"), source.Prefix)
		}
		if source.ConfigMapRef != nil {
			validateEnvSourceName(at.At("configMapRef", "name"), source.ConfigMapRef.Name)
		}
		if source.SecretRef != nil {
			validateEnvSourceName(at.At("secretRef", "name"), source.SecretRef.Name)
		}
		if (source.ConfigMapRef == nil) == (source.SecretRef == nil) {
			check.At("envFrom").Invalid("", "each item must have exactly one of `configMapRef` and `secretRef`")
		}
	}
}

func validateVariableName(check *define.Checker, name string) {
	if check.NotEmpty(name) {
		check.Invalid(name, validation.IsRelaxedEnvVarName(name)...)
	}
}

// validateEnvSourceName allows a final dash, as kube-apiserver checks these names as prefixes.
func validateEnvSourceName(check *define.Checker, name string) {
	if check.NotEmpty(name) {
		check.Invalid(name, metavalidation.NameIsDNSSubdomain(name, true)...)
	}
}

func (r *specRules) validateValueSource(check *define.Checker, variable corev1.EnvVar) {
	source := variable.ValueFrom
	if source.FieldRef != nil {
		validateFieldRef(check.At("fieldRef"), source.FieldRef, "metadata.name", "metadata.namespace", "metadata.uid",
			"spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	}
	if source.ResourceFieldRef != nil {
		validateResourceFieldRef(check.At("resourceFieldRef"), source.ResourceFieldRef, false)
	}
	if reference := source.ConfigMapKeyRef; reference != nil {
		validateKeyRef(check.At("configMapKeyRef"), reference.Name, reference.Key)
	}
	if reference := source.SecretKeyRef; reference != nil {
		validateKeyRef(check.At("secretKeyRef"), reference.Name, reference.Key)
	}
	if source.FileKeyRef != nil {
		r.validateFileKeyRef(check.At("fileKeyRef"), source.FileKeyRef)
	}
	switch sources := len(define.SetMembers(*source)); {
	case sources == 0:
		check.Invalid("",
			"must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`")
	case variable.Value != "":
		check.Invalid("", "may not be specified when `value` is not empty")
	case sources > 1:
		check.Invalid("", "may not have more than one field specified at a time")
	}
}

func validateKeyRef(check *define.Checker, name, key string) {
	check.At("name").NameIfSet(&name)
	if check.At("key").NotEmpty(key) {
		check.At("key").Invalid(key, validation.IsConfigMapKey(key)...)
	}
}

func (r *specRules) validateFileKeyRef(check *define.Checker, reference *corev1.FileKeySelector) {
	validateVariableName(check.At("key"), reference.Key)
	if check.At("path").NotEmpty(reference.Path) {
		volumesource.NoBacksteps(check.At("path"), reference.Path)
	}
	check = check.At("volumeName")
	check.DNSLabel(reference.VolumeName)
	if volume := r.allVolumes[reference.VolumeName]; volume == nil {
		check.Add(field.NotFound(check.Path, reference.VolumeName))
	} else if volume.EmptyDir == nil {
		check.Invalid(reference.VolumeName, "must name an emptyDir volume")
	}
}

// validateFieldRef checks a reference to one of the allowed fields of the Pod, or to one label or annotation.
func validateFieldRef(check *define.Checker, reference *corev1.ObjectFieldSelector, allowed ...string) {
	at, path := check.At("fieldPath"), reference.FieldPath
	if !at.NotEmpty(path) {
		return
	}
	if path == "spec.host" { // the first name of the field
		path = "spec.nodeName"
	}
	entry, closed := strings.CutSuffix(path, "']")
	whole, key, opened := strings.Cut(entry, "['")
	switch {
	case reference.APIVersion != "v1":
		at.Invalid(path, "cannot be read, as the only `apiVersion` of a Pod is v1")
	case opened && closed && whole == "metadata.labels":
		check.QualifiedName(key)
	case opened && closed && whole == "metadata.annotations":
		check.QualifiedName(strings.ToLower(key))
	case isDownwardField(path):
		define.OneOf(at, path, allowed...)
	default:
		at.Invalid(path, "error converting fieldPath: field label not supported: "+path)
	}
}

// isDownwardField reports whether the downward API knows a field. It does not offer all of those.
func isDownwardField(path string) bool {
	switch path {
	case "metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid",
		"spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName",
		"status.hostIP", "status.hostIPs", "status.phase", "status.podIP", "status.podIPs":
		return true
	}
	return false
}

// validateResourceFieldRef checks a reference to a request or a limit. A volume has no container of its own.
func validateResourceFieldRef(check *define.Checker, reference *corev1.ResourceFieldSelector, inVolume bool) {
	list, suffix, _ := strings.Cut(reference.Resource, ".")
	name := corev1.ResourceName(suffix)
	known := (list == "limits" || list == "requests") && (name == corev1.ResourceCPU ||
		name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || define.IsHugePages(name))
	switch {
	case inVolume && reference.ContainerName == "":
		check.At("containerName").Required("")
	case reference.Resource == "":
		check.At("resource").Required("")
	case !known:
		define.OneOf(check.At("resource"), reference.Resource, "limits.cpu", "limits.ephemeral-storage",
			"limits.memory", "requests.cpu", "requests.ephemeral-storage", "requests.memory")
	}
	if !known || reference.Divisor.IsZero() {
		return
	}
	divisors := []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
	if name == corev1.ResourceCPU {
		divisors = []string{"1m", "1"}
	}
	divisor := reference.Divisor // a copy, as String keeps its result in the Quantity
	if text := divisor.String(); !slices.Contains(divisors, text) {
		check.At("divisor").Invalid(text, "for this resource, must be one of "+strings.Join(divisors, ", "))
	}
}
