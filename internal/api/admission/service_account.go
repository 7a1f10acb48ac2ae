package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/coracle/coracle/internal/storage/view"
)

const (
	tokenVolumePrefix = "kube-api-access-"
	tokenMountPath    = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// applyServiceAccount gives a new Pod an account, with that account's token and its secrets for pulling images.
func applyServiceAccount(ctx context.Context, review *Review) error {
	pod := created[*corev1.Pod](review)
	if pod == nil {
		return nil
	}
	if isMirror(pod) {
		return checkServiceAccount(ctx, review)
	}
	spec := &pod.Spec
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, "default")
	spec.DeprecatedServiceAccount = spec.ServiceAccountName //nolint:staticcheck // it is kept as an alias
	account, err := serviceAccountOf(ctx, review, pod)
	if err != nil {
		return err
	}
	if *cmp.Or(spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken, new(true)) {
		mountToken(spec)
	}
	if len(spec.ImagePullSecrets) == 0 {
		spec.ImagePullSecrets = slices.Clone(account.ImagePullSecrets)
	}
	if err := checkMountableSecrets(pod, account); err != nil {
		return review.Forbid(err)
	}
	return nil
}

// checkServiceAccount judges the use that a new Pod, or a new ephemeral container, makes of an account and its secrets.
func checkServiceAccount(ctx context.Context, review *Review) error {
	pod := created[*corev1.Pod](review)
	if pod != nil && isMirror(pod) {
		return checkMirror(review, pod)
	}
	if debugged, _ := written[*corev1.Pod](review, "ephemeralcontainers"); debugged != nil {
		pod = &corev1.Pod{Spec: corev1.PodSpec{
			ServiceAccountName:  debugged.Spec.ServiceAccountName,
			EphemeralContainers: debugged.Spec.EphemeralContainers,
		}}
	}
	if pod == nil {
		return nil
	}
	account, err := serviceAccountOf(ctx, review, pod)
	if err != nil {
		return err
	}
	err = checkMountableSecrets(pod, account)
	if err != nil && review.Subresource == "" {
		return review.Forbid(err)
	}
	return err // for an ephemeral container, a 500, as from kube-apiserver
}

func isMirror(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

func serviceAccountOf(ctx context.Context, review *Review, pod *corev1.Pod) (*corev1.ServiceAccount, error) {
	name := pod.Spec.ServiceAccountName
	if name == "" {
		return nil, review.Forbid(fmt.Errorf("no service account specified for pod %s/%s", review.Namespace, review.Name))
	}
	account, err := view.Get[corev1.ServiceAccount](ctx, review.View, "serviceaccounts", review.Namespace, name)
	if err == nil && account == nil {
		missing := apierrors.NewNotFound(corev1.Resource("serviceaccount"), name)
		err = review.Forbid(fmt.Errorf("error looking up service account %s/%s: %w", review.Namespace, name, missing))
	}
	return account, err
}

// mountToken mounts the token in each container that has nothing else at its path.
func mountToken(spec *corev1.PodSpec) {
	existing := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool {
		return strings.HasPrefix(v.Name, tokenVolumePrefix)
	})
	name := names.SimpleNameGenerator.GenerateName(tokenVolumePrefix)
	if existing >= 0 {
		name = spec.Volumes[existing].Name
	}
	mounted := false
	for _, c := range sizedContainersOf(spec) {
		if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == tokenMountPath }) {
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, ReadOnly: true, MountPath: tokenMountPath})
			mounted = true
		}
	}
	if mounted && existing < 0 {
		source := corev1.VolumeSource{Projected: tokenFiles()}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

// tokenFiles returns the three files from which a client in a Pod configures itself.
func tokenFiles() *corev1.ProjectedVolumeSource {
	const lifetimeSeconds = 3607
	token := &corev1.ServiceAccountTokenProjection{
		Path:              corev1.ServiceAccountTokenKey,
		ExpirationSeconds: new(int64(lifetimeSeconds)),
	}
	authority := &corev1.ConfigMapProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
		Items:                []corev1.KeyToPath{{Key: corev1.ServiceAccountRootCAKey, Path: corev1.ServiceAccountRootCAKey}},
	}
	namespace := &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
		Path:     corev1.ServiceAccountNamespaceKey,
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"},
	}}}
	return &corev1.ProjectedVolumeSource{
		DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: token}, {ConfigMap: authority}, {DownwardAPI: namespace},
		},
	}
}
