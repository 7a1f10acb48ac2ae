package pods

import (
	"encoding/json"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// isMirror reports whether a Pod stands for a static one, which a node runs from a file.
func isMirror(annotations map[string]string) bool {
	_, mirror := annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// validateAnnotations checks the annotations that have a meaning on a Pod. The Checker is at the annotations.
func validateAnnotations(check *define.Checker, annotations map[string]string, spec *corev1.PodSpec) {
	var containers map[string]bool
	for key, value := range annotations {
		switch {
		case key == corev1.MirrorPodAnnotationKey && spec.NodeName == "":
			check.Key(key).Invalid(value, "a mirror Pod needs spec.nodeName")
		case key == corev1.TolerationsAnnotationKey && value != "":
			validateTolerationsAnnotation(check, value)
		case key == corev1.PodDeletionCost && !isDeletionCost(value):
			check.Key(key).Invalid(value, "must be a 32-bit integer, with no plus sign or leading zero")
		case key == corev1.SeccompPodAnnotationKey, strings.HasPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix):
			validateSeccompAnnotation(check.At(key), value)
		case strings.HasPrefix(key, appArmorKeyPrefix):
			if containers == nil {
				containers = containerNames(spec)
			}
			if name := strings.TrimPrefix(key, appArmorKeyPrefix); !containers[name] {
				check.Key(key).Invalid(name, "container not found")
			}
			if _, known := appArmorProfileOf(value); !known && value != "" {
				check.Key(key).Invalid(value, "must be runtime/default or unconfined, or start with localhost/")
			}
		}
	}
}

func containerNames(spec *corev1.PodSpec) map[string]bool {
	names := map[string]bool{}
	for _, container := range allContainers(spec) {
		names[container.Name] = true
	}
	return names
}

func isDeletionCost(text string) bool {
	_, err := strconv.ParseInt(text, 10, 32)
	return err == nil && text[0] != '+' && (text[0] != '0' || text == "0")
}

func validateTolerationsAnnotation(check *define.Checker, text string) {
	if len(text) > metavalidation.TotalAnnotationSizeLimitB {
		return // The annotations are refused for their size, and decoding them could take far more memory.
	}
	var tolerations []corev1.Toleration
	if err := json.Unmarshal([]byte(text), &tolerations); err != nil {
		check.Invalid(corev1.TolerationsAnnotationKey, "must be a JSON list of tolerations: "+err.Error())
		return
	}
	check.At(corev1.TolerationsAnnotationKey).Tolerations(tolerations)
}

// validateAnnotationUpdate keeps the annotations that a node has acted on as they are.
func validateAnnotationUpdate(root *define.Checker, pod, old *corev1.Pod) {
	isFixed := func(key string) bool {
		return key == corev1.MirrorPodAnnotationKey || strings.HasPrefix(key, appArmorKeyPrefix)
	}
	for key, was := range old.Annotations {
		if value, kept := pod.Annotations[key]; isFixed(key) && (!kept || value != was) {
			root.At("metadata", "annotations").Key(key).Forbidden("may not be removed or changed")
		}
	}
	for key := range pod.Annotations {
		if _, had := old.Annotations[key]; isFixed(key) && !had {
			root.At("metadata", "annotations").Key(key).Forbidden("may not be added to an existing Pod")
		}
	}
}
