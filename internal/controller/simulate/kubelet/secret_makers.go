package kubelet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/view"
)

// Many charts have one Pod, often a hook's, write a Secret that another mounts. No container runs here, so that Secret
// never comes. Once a Pod that may create Secrets has started, a missing Secret therefore holds up no Pod of the same
// release. A hook's Pod and its roles are soon deleted, so the namespace remembers such releases in an annotation.
const (
	secretMakersAnnotation = "coracle.dev/simulated-secret-makers" //nolint:gosec // it holds names of releases
	mostSecretMakers       = 256
)

// releaseOf returns the name of the installation that a Pod is part of, by the labels that charts give it.
func releaseOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels["app.kubernetes.io/instance"], pod.Labels["release"])
}

func secretMakers(namespace *corev1.Namespace) []string {
	return strings.Fields(namespace.Annotations[secretMakersAnnotation])
}

// awaitsSecretMaker reports whether a simulated Pod of a Pod's release could have written a Secret.
func (k *kubelet) awaitsSecretMaker(pod *corev1.Pod) bool {
	namespace := k.Namespaces.Get(cluster.Key{Name: pod.Namespace})
	return namespace != nil && slices.Contains(secretMakers(namespace), releaseOf(pod))
}

// noteSecretMaker records the release of a Pod that starts, if its ServiceAccount may create Secrets.
func (k *kubelet) noteSecretMaker(ctx context.Context, pod *corev1.Pod) error {
	release, namespace := releaseOf(pod), k.Namespaces.Get(cluster.Key{Name: pod.Namespace})
	if release == "" || namespace == nil || k.awaitsSecretMaker(pod) {
		return nil
	}
	account := cmp.Or(pod.Spec.ServiceAccountName, simulated.DefaultAccount)
	err := k.Verbs.Authorize(ctx, view.Fixed(k.Cache.Latest()), authorizer.AttributesRecord{
		User: serviceaccount.UserInfo(pod.Namespace, account, ""),
		Verb: "create", ResourceRequest: true, APIVersion: "v1", Resource: "secrets", Namespace: pod.Namespace,
	})
	if apierrors.IsForbidden(err) {
		return nil
	}
	if err != nil {
		return err
	}
	err = k.Namespaces.As("kubelet").Update(ctx, namespace, func(live *corev1.Namespace) {
		if releases := secretMakers(live); !slices.Contains(releases, release) {
			kept := releases[max(len(releases)-mostSecretMakers+1, 0):]
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, secretMakersAnnotation, strings.Join(append(kept, release), " "))
		}
	})
	// A policy that guards namespaces has nothing against the Pod, which starts all the same.
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		k.events.Warning(pod, "SecretMakerUnnoted", "Pods of this release will wait for missing Secrets, "+
			"as admission has refused the namespace's annotation %s", secretMakersAnnotation)
		return nil
	}
	return err
}
