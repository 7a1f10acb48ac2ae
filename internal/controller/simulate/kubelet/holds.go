package kubelet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// The kinds of objects that a Pod can need, as messages name them.
const (
	secretKind    = "secret"
	configMapKind = "configmap"
	claimKind     = "persistentvolumeclaim"
)

// need is an object without which a Pod does not start.
type need struct {
	kind, name string
	keys       []string
	// volume is the name of the volume that needs it, or empty if a container's environment does.
	volume string
}

func needsOf(pod *corev1.Pod) (needs []need) {
	add := func(kind, name string, optional *bool, volume string, items ...corev1.KeyToPath) {
		if ptr.Deref(optional, false) {
			return
		}
		added := need{kind: kind, name: name, volume: volume}
		for _, item := range items {
			added.keys = append(added.keys, item.Key)
		}
		needs = append(needs, added)
	}
	for i := range pod.Spec.Volumes {
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.Secret != nil:
			add(secretKind, volume.Secret.SecretName, volume.Secret.Optional, volume.Name, volume.Secret.Items...)
		case volume.ConfigMap != nil:
			add(configMapKind, volume.ConfigMap.Name, volume.ConfigMap.Optional, volume.Name, volume.ConfigMap.Items...)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if from := source.Secret; from != nil {
					add(secretKind, from.Name, from.Optional, volume.Name, from.Items...)
				}
				if from := source.ConfigMap; from != nil {
					add(configMapKind, from.Name, from.Optional, volume.Name, from.Items...)
				}
			}
		case cluster.ClaimName(pod, volume) != "":
			add(claimKind, cluster.ClaimName(pod, volume), nil, volume.Name)
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, source := range container.EnvFrom {
			if from := source.SecretRef; from != nil {
				add(secretKind, from.Name, from.Optional, "")
			}
			if from := source.ConfigMapRef; from != nil {
				add(configMapKind, from.Name, from.Optional, "")
			}
		}
		for _, variable := range container.Env {
			source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if from := source.SecretKeyRef; from != nil {
				add(secretKind, from.Name, from.Optional, "", corev1.KeyToPath{Key: from.Key})
			}
			if from := source.ConfigMapKeyRef; from != nil {
				add(configMapKind, from.Name, from.Optional, "", corev1.KeyToPath{Key: from.Key})
			}
		}
	}
	return needs
}

// wakeHeldPods has a Pod that has yet to start looked at again whenever something that it needs changes.
func (k *kubelet) wakeHeldPods() {
	term := func(kind string, key cluster.Key) string { return kind + " " + key.String() }
	waiting := k.Pods.Index(func(pod *corev1.Pod) (terms []string) {
		if pod.Spec.NodeName == "" || pod.Status.Phase != corev1.PodPending {
			return nil
		}
		for _, needed := range needsOf(pod) {
			terms = append(terms, term(needed.kind, cluster.Key{Namespace: pod.Namespace, Name: needed.name}), pod.Namespace)
		}
		return terms
	})
	k.Secrets.OnChange(func(key cluster.Key) { k.wake(waiting.Find(term(secretKind, key))) })
	k.ConfigMaps.OnChange(func(key cluster.Key) { k.wake(waiting.Find(term(configMapKind, key))) })
	k.Claims.OnChange(func(old, now *corev1.PersistentVolumeClaim) {
		k.wake(waiting.Find(term(claimKind, cluster.KeyOf(cluster.Either(old, now)))))
	})
	k.Namespaces.OnChange(func(old, now *corev1.Namespace) { k.wake(waiting.Find(cluster.Either(old, now).Name)) })
}

// hold returns the state of a Pod that lacks something, or the zero state.
func (k *kubelet) hold(ctx context.Context, pod *corev1.Pod) (state, error) {
	// A Pod can name one large object for each of many variables.
	keysOf := map[[2]string]map[string]bool{}
	for _, needed := range needsOf(pod) {
		id := [2]string{needed.kind, needed.name}
		keys, known := keysOf[id]
		if !known {
			var err error
			if keys, err = k.keysIn(ctx, needed.kind, cluster.Key{Namespace: pod.Namespace, Name: needed.name}); err != nil {
				return state{}, err
			}
			keysOf[id] = keys
		}
		switch lack := needed.lack(keys); {
		case lack == "":
		case needed.kind == secretKind && k.awaitsSecretMaker(pod):
			k.events.Warning(pod, "SecretAssumed", "%s; starting without it, as a simulated Pod of this release may be the one to write it", lack)
		case needed.volume != "":
			return state{stage: creating, message: fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", needed.volume, lack)}, nil
		default:
			return state{stage: misconfigured, message: lack}, nil
		}
	}
	return state{}, nil
}

// lack says what is missing, given the keys of the object, which are nil if it cannot be used.
func (n need) lack(keys map[string]bool) string {
	switch {
	case keys == nil && n.kind == claimKind:
		return fmt.Sprintf("%s %q is missing or not bound", n.kind, n.name)
	case keys == nil:
		return fmt.Sprintf("%s %q not found", n.kind, n.name)
	}
	for _, key := range n.keys {
		if !keys[key] {
			return fmt.Sprintf("couldn't find key %s in %s %q", key, n.kind, n.name)
		}
	}
	return ""
}

// keysIn returns the keys of an object's data. It returns nil for one that is missing, and for a claim that is not bound.
func (k *kubelet) keysIn(ctx context.Context, kind string, key cluster.Key) (map[string]bool, error) {
	keys := map[string]bool{}
	switch kind {
	case secretKind:
		secret, err := k.Secrets.Get(ctx, key)
		if err != nil || secret == nil {
			return nil, err
		}
		addKeys(keys, secret.Data)
	case configMapKind:
		configMap, err := k.ConfigMaps.Get(ctx, key)
		if err != nil || configMap == nil {
			return nil, err
		}
		addKeys(keys, configMap.Data)
		addKeys(keys, configMap.BinaryData)
	default:
		if claim := k.Claims.Get(key); claim == nil || claim.Status.Phase != corev1.ClaimBound {
			return nil, nil
		}
	}
	return keys, nil
}

func addKeys[V any](keys map[string]bool, data map[string]V) {
	for key := range data {
		keys[key] = true
	}
}
