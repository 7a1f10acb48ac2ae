package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// checkMountableSecrets keeps a Pod to the secrets that its account lists, if the account asks for that.
func checkMountableSecrets(pod *corev1.Pod, account *corev1.ServiceAccount) error {
	if enforced, _ := strconv.ParseBool(account.Annotations["kubernetes.io/enforce-mountable-secrets"]); !enforced {
		return nil
	}
	const unlisted = "%s=%q is not allowed because service account %s does not reference that %s"
	mountable, pullable := sets.New[string](), sets.New(account.ImagePullSecrets...)
	for _, secret := range account.Secrets {
		mountable.Insert(secret.Name)
	}
	for place, name := range secretsOf(&pod.Spec) {
		if !mountable.Has(name) {
			return fmt.Errorf(unlisted, place+" secret.secretName", name, account.Name, "secret")
		}
	}
	for i, secret := range pod.Spec.ImagePullSecrets {
		if !pullable.Has(secret) {
			place := fmt.Sprintf("imagePullSecrets[%d].name", i)
			return fmt.Errorf(unlisted, place, secret.Name, account.Name, "imagePullSecret")
		}
	}
	return nil
}

// secretsOf yields the place and the name of each Secret that is a volume of a Pod, or in a container's environment.
func secretsOf(spec *corev1.PodSpec) iter.Seq2[string, string] {
	return func(yield func(place, name string) bool) {
		for _, volume := range spec.Volumes {
			if volume.Secret != nil && !yield("volume with", volume.Secret.SecretName) {
				return
			}
		}
		for c := range containersOf(spec) {
			with := c.role + " " + c.Name + " with "
			for _, variable := range c.Env {
				from := variable.ValueFrom
				if from == nil || from.SecretKeyRef == nil {
					continue
				}
				if !yield(with+"envVar "+variable.Name+" referencing", from.SecretKeyRef.Name) {
					return
				}
			}
			for _, from := range c.EnvFrom {
				if from.SecretRef != nil && !yield(with+"envFrom referencing", from.SecretRef.Name) {
					return
				}
			}
		}
	}
}

// checkMirror refuses a mirror Pod that refers to credentials, as its node would gain access to them.
func checkMirror(review *Review, pod *corev1.Pod) error {
	spec := &pod.Spec
	if spec.ServiceAccountName != "" {
		return review.Forbid(errors.New("a mirror pod may not reference service accounts"))
	}
	volumes, err := json.Marshal(spec.Volumes)
	if err != nil {
		return err
	}
	inVolumes := func(path string) bool { return gjson.GetBytes(volumes, path+"|@flatten|0").Exists() }
	hasSecret := len(spec.ImagePullSecrets) > 0 || slices.ContainsFunc([]string{
		"#.*.secretRef.name", "#.*.secretName", "#.csi.nodePublishSecretRef.name", "#.projected.sources.#.secret.name",
	}, inVolumes)
	for range secretsOf(spec) {
		hasSecret = true
	}
	switch {
	case hasSecret:
		return review.Forbid(errors.New("a mirror pod may not reference secrets"))
	case inVolumes("#.projected.sources.#.serviceAccountToken"):
		return review.Forbid(errors.New("a mirror pod may not use ServiceAccountToken volume projections"))
	}
	return nil
}
