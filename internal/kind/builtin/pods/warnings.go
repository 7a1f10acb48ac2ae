package pods

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// TemplateWarnings returns the warnings for the valid Pod template at path. They are the same whatever the template
// was before, so it is for the caller to leave them out of an update that does not change the spec.
func TemplateWarnings(path *field.Path, template *corev1.PodTemplateSpec) []string {
	if template == nil {
		return nil
	}
	w := warner{root: path, specPath: path.Child("spec"), annotations: template.Annotations, spec: &template.Spec}
	w.warn()
	return w.texts
}

// podWarnings warns only of a new Pod, as little of it can be changed later.
func podWarnings(pod, old *corev1.Pod) []string {
	if old != nil {
		return nil
	}
	w := warner{specPath: field.NewPath("spec"), annotations: pod.Annotations, spec: &pod.Spec}
	if problems := validation.IsDNS1123Label(pod.Name); len(problems) > 0 {
		w.addf("metadata.name: this is used in the Pod's hostname, which can result in surprising behavior; "+
			"a DNS label is recommended: %v", problems)
	}
	w.warn()
	return w.texts
}

// mostWarnings is more than the headers of an answer can hold. Some warnings are for pairs of items, and without a
// limit their number would grow with the square of an object's size.
const mostWarnings = 128

// warner collects the warnings for a Pod or for a template.
type warner struct {
	// root is the path of a template, and nil for a Pod.
	root, specPath *field.Path
	annotations    map[string]string
	spec           *corev1.PodSpec
	texts          []string
}

func (w *warner) full() bool { return len(w.texts) >= mostWarnings }

func (w *warner) add(texts ...string) {
	if !w.full() {
		w.texts = append(w.texts, texts...)
	}
}

func (w *warner) addf(format string, args ...any) {
	if !w.full() {
		w.texts = append(w.texts, fmt.Sprintf(format, args...))
	}
}

func (w *warner) warn() {
	w.warnOfNodeLabels()
	w.warnOfAnnotations()
	w.warnOfVolumes()
	w.warnOfRepeats()
	w.warnOfFractions(w.spec.Overhead, func() *field.Path { return w.specPath.Child("overhead") })
	for at, container := range allContainers(w.spec) {
		w.warnOfContainer(at, container)
	}
	w.warnOfPorts()
	if seconds := w.spec.TerminationGracePeriodSeconds; seconds != nil && *seconds < 0 {
		w.addf("%s: must be >= 0; negative values are invalid and will be treated as 1",
			w.specPath.Child("terminationGracePeriodSeconds"))
	}
	for path, term := range podAffinityTerms(w.specPath, w.spec.Affinity) {
		if term.LabelSelector == nil {
			w.warnOfNullSelector(path)
		}
	}
	w.warnOfAddresses()
}

func (w *warner) pathOf(at place) *field.Path { return w.specPath.Child(at.list).Index(at.index) }

func (w *warner) warnOfNullSelector(parent *field.Path) {
	w.addf("%s: a null labelSelector results in matching no pod", parent.Child("labelSelector"))
}

func (w *warner) warnOfNodeLabels() {
	if len(w.spec.NodeSelector) > 0 {
		for _, key := range slices.Sorted(maps.Keys(w.spec.NodeSelector)) {
			if advice := define.NodeLabelDeprecation(key); advice != "" {
				w.addf("%s: %s", w.specPath.Child("nodeSelector").Key(key), advice)
			}
		}
	}
	if affinity := nodeAffinityOf(w.spec.Affinity); affinity != nil {
		path := w.specPath.Child("affinity", "nodeAffinity")
		for i, term := range requiredNodeTerms(w.spec) {
			w.add(define.NodeSelectorTermWarnings(path.Child(requiredTerms, "nodeSelectorTerms").Index(i), term)...)
		}
		for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			w.warnOfPreference(path.Child(preferredTerms).Index(i).Child("preference"), term.Preference)
		}
	}
	for i, constraint := range w.spec.TopologySpreadConstraints {
		path := w.specPath.Child("topologySpreadConstraints").Index(i)
		if advice := define.NodeLabelDeprecation(constraint.TopologyKey); advice != "" {
			w.addf("%s: %s is %s", path.Child("topologyKey"), constraint.TopologyKey, advice)
		}
		if constraint.LabelSelector == nil {
			w.warnOfNullSelector(path)
		}
	}
}

func (w *warner) warnOfPreference(path *field.Path, term corev1.NodeSelectorTerm) {
	w.add(define.NodeSelectorTermWarnings(path, term)...)
	for i, requirement := range term.MatchExpressions {
		for j, value := range requirement.Values {
			for _, problem := range validation.IsValidLabelValue(value) {
				at := path.Child("matchExpressions").Index(i).Child("values").Index(j)
				// The library has come to count bytes, where kube-apiserver speaks of characters.
				w.addf("%s: %s is invalid, %s", at, value, strings.Replace(problem, " bytes", " characters", 1))
			}
		}
	}
}

func (w *warner) warnOfAnnotations() {
	if len(w.annotations) == 0 {
		return
	}
	w.warnOfDeadAnnotation("scheduler.alpha.kubernetes.io/critical-pod", "v1.16", "priorityClassName")
	w.warnOfDeadAnnotation("security.alpha.kubernetes.io/sysctls", "v1.11", "sysctls")
	w.warnOfDeadAnnotation("security.alpha.kubernetes.io/unsafe-sysctls", "v1.11", "sysctls")
	if security := w.spec.SecurityContext; security == nil || security.SeccompProfile == nil {
		w.warnOfDeadAnnotation(corev1.SeccompPodAnnotationKey, "v1.27", "seccompProfile")
	}
	for _, container := range allContainers(w.spec) {
		if security := container.SecurityContext; security == nil || security.SeccompProfile == nil {
			w.warnOfDeadAnnotation(corev1.SeccompContainerAnnotationKeyPrefix+container.Name, "v1.27", "seccompProfile")
		}
		// For a Pod, adoptAppArmorAnnotations has warned.
		key := appArmorKeyPrefix + container.Name
		if _, found := w.annotations[key]; found && w.root != nil && effectiveAppArmor(w.spec, container) == nil {
			w.add(appArmorWarning(w.root, key))
		}
	}
}

func (w *warner) warnOfDeadAnnotation(key, since, successor string) {
	if _, found := w.annotations[key]; found {
		w.addf("%s: non-functional in %s+; use the %q field instead",
			w.root.Child("metadata", "annotations").Key(key), since, successor)
	}
}

func appArmorWarning(root *field.Path, key string) string {
	return root.Child("metadata", "annotations").Key(key).String() +
		`: deprecated since v1.30; use the "appArmorProfile" field instead`
}

// warnOfRepeats covers the lists whose items are merged by a key that validation does not require to be unique.
func (w *warner) warnOfRepeats() {
	addresses := map[string]bool{}
	for i, alias := range w.spec.HostAliases {
		if addresses[alias.IP] {
			w.addf("%s: duplicate ip %q", w.specPath.Child("hostAliases").Index(i).Child("ip"), alias.IP)
		}
		addresses[alias.IP] = true
	}
	secrets := map[string]bool{}
	for i, secret := range w.spec.ImagePullSecrets {
		path := w.specPath.Child("imagePullSecrets").Index(i).Child("name")
		if secrets[secret.Name] {
			w.addf("%s: duplicate name %q", path, secret.Name)
		}
		if secret.Name == "" {
			w.addf("%s: invalid empty name %q", path, secret.Name)
		}
		secrets[secret.Name] = true
	}
}

func (w *warner) warnOfFractions(list corev1.ResourceList, path func() *field.Path) {
	for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		if bytes, found := list[name]; found {
			w.add(define.FractionalBytesWarnings(path().Key(string(name)), bytes)...)
		}
	}
}

func (w *warner) warnOfContainer(at place, container *corev1.Container) {
	w.warnOfFractions(container.Resources.Limits, func() *field.Path { return w.pathOf(at).Child("resources", "limits") })
	w.warnOfFractions(container.Resources.Requests,
		func() *field.Path { return w.pathOf(at).Child("resources", "requests") })
	defined := map[string]bool{}
	for i, variable := range container.Env {
		if defined[variable.Name] && !extendsEarlierValue(variable) {
			w.addf("%s: hides previous definition of %q, which may be dropped when using apply",
				w.pathOf(at).Child("env").Index(i), variable.Name)
		}
		defined[variable.Name] = true
	}
}

// extendsEarlierValue reports whether a variable builds on its own earlier value, as in PATH=$(PATH):/opt.
func extendsEarlierValue(variable corev1.EnvVar) bool {
	reference := "$(" + variable.Name + ")"
	return variable.Value != reference && strings.Contains(variable.Value, reference)
}

func (w *warner) warnOfAddresses() {
	if config := w.spec.DNSConfig; config != nil {
		for i, server := range config.Nameservers {
			w.add(define.IPWarnings(w.specPath.Child("dnsConfig", "nameservers").Index(i), server)...)
		}
	}
	for i, alias := range w.spec.HostAliases {
		w.add(define.IPWarnings(w.specPath.Child("hostAliases").Index(i).Child("ip"), alias.IP)...)
	}
}
