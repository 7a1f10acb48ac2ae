// Package volume binds claims to volumes, and stands in for the provisioner of every StorageClass. No data is stored.
package volume

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// SelectedNode is the annotation by which the scheduler tells a claim the Node of its first consumer.
const SelectedNode = "volume.kubernetes.io/selected-node"

const (
	bindCompleted      = "pv.kubernetes.io/bind-completed"
	boundByController  = "pv.kubernetes.io/bound-by-controller"
	provisionedBy      = "pv.kubernetes.io/provisioned-by"
	storageProvisioner = "volume.kubernetes.io/storage-provisioner"
	betaProvisioner    = "volume.beta.kubernetes.io/storage-provisioner"
	defaultClassMark   = "storageclass.kubernetes.io/is-default-class"

	// driver is the provisioner of the default class, and the CSI driver that every simulated volume names.
	driver = "simulated.coracle.dev"
	// provisionedPrefix and the UID of its first claim make the name of a provisioned volume.
	provisionedPrefix = "pvc-"
)

// DefaultClass returns the StorageClass that a cluster starts with.
func DefaultClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: "standard", Annotations: map[string]string{defaultClassMark: "true"}},
		Provisioner: driver, AllowVolumeExpansion: new(true),
	}
}

type binder struct {
	*cluster.Cluster
	events cluster.Reporter
}

// Register adds the controllers of claims, of volumes, and of the claims that Pods have templates for.
func Register(c *cluster.Cluster) {
	b := &binder{Cluster: c, events: c.Reporter("persistentvolume-controller")}
	claims, volumes := c.Loop("bind a claim", b.reconcileClaim), c.Loop("keep a volume's phase", b.reconcileVolume)
	c.Claims.Feed(claims)
	c.Volumes.Feed(volumes)
	const unbound = ""
	byVolume := c.Claims.Index(func(claim *corev1.PersistentVolumeClaim) []string { return []string{claim.Spec.VolumeName} })
	wake := func(volume string) {
		for _, claim := range byVolume.Find(volume) {
			claims.Add(cluster.KeyOf(claim))
		}
	}
	c.StorageClasses.OnChange(func(_, _ *storagev1.StorageClass) { wake(unbound) })
	c.Volumes.OnChange(func(old, now *corev1.PersistentVolume) {
		wake(cluster.Either(old, now).Name)
		switch {
		case now == nil:
		case now.Spec.ClaimRef == nil:
			wake(unbound)
		default:
			claims.Add(cluster.Key{Namespace: now.Spec.ClaimRef.Namespace, Name: now.Spec.ClaimRef.Name})
		}
	})
	byClaim := c.Volumes.Index(func(volume *corev1.PersistentVolume) []string {
		if ref := volume.Spec.ClaimRef; ref != nil {
			return []string{string(ref.UID)}
		}
		return nil
	})
	c.Claims.OnChange(func(old, now *corev1.PersistentVolumeClaim) {
		for _, volume := range byClaim.Find(string(cluster.Either(old, now).UID)) {
			volumes.Add(cluster.KeyOf(volume))
		}
	})
	makeEphemeralClaims(c)
}

func (b *binder) reconcileClaim(ctx context.Context, key cluster.Key) (time.Duration, error) {
	claim := b.Claims.Get(key)
	switch {
	case claim == nil || claim.DeletionTimestamp != nil:
		return 0, nil
	case claim.Spec.VolumeName == "":
		return 0, b.findVolume(ctx, claim)
	}
	volume, class := b.Volumes.Get(cluster.Key{Name: claim.Spec.VolumeName}), classOf(b.Cluster, claim)
	switch {
	case volume == nil && CanProvision(b.Cluster, claim) && wasProvisioned(claim):
		// An undo or a restore has brought the claim back, and its volume went with it.
		return 0, b.provision(ctx, claim, class, claim.Spec.VolumeName)
	case volume != nil && (isFor(volume, claim) || (volume.Spec.ClaimRef == nil && satisfies(volume, claim))):
		return 0, b.bind(ctx, claim, volume)
	case claim.Annotations[bindCompleted] != "":
		return 0, b.Claims.UpdateStatus(ctx, claim, func(live *corev1.PersistentVolumeClaim) {
			live.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimLost}
		})
	}
	b.events.Warning(claim, "FailedBinding", "volume %q is missing, is taken, or does not suit this claim", claim.Spec.VolumeName)
	return 0, nil
}

// wasProvisioned reports whether a claim names a volume as the provisioner does. Its owner may
// have no right to create volumes, and so must not get one under a name that people would choose.
func wasProvisioned(claim *corev1.PersistentVolumeClaim) bool {
	uid, prefixed := strings.CutPrefix(claim.Spec.VolumeName, provisionedPrefix)
	return prefixed && strfmt.IsUUID(uid) && claim.Annotations[storageProvisioner] != ""
}

// findVolume binds a claim that names no volume, provisions one for it, or says what it waits for.
func (b *binder) findVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, node := classOf(b.Cluster, claim), b.Nodes.Get(cluster.Key{Name: claim.Annotations[SelectedNode]})
	volume := Best(b.Cluster, claim, node, nil)
	switch name := quota.StorageClassOf(claim); {
	case volume != nil && isFor(volume, claim):
		return b.bind(ctx, claim, volume)
	case node == nil && AwaitsConsumer(b.Cluster, claim):
		b.events.Normal(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
	case volume != nil:
		return b.bind(ctx, claim, volume)
	case name == "":
		return b.giveDefaultClass(ctx, claim)
	case class == nil:
		b.events.Warning(claim, "ProvisioningFailed", "storageclass.storage.k8s.io %q not found", name)
	case class.Provisioner != noProvisioner:
		return b.provision(ctx, claim, class, provisionedPrefix+string(claim.UID))
	}
	return nil
}

// giveDefaultClass does for a claim what admission would have done, had there been a default class at its creation.
func (b *binder) giveDefaultClass(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name := admission.DefaultStorageClass(b.StorageClasses.In(""))
	if name == nil || claim.Spec.StorageClassName != nil {
		b.events.Normal(claim, "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
		return nil
	}
	return b.Claims.Update(ctx, claim, func(live *corev1.PersistentVolumeClaim) { live.Spec.StorageClassName = name })
}

func referenceTo(claim *corev1.PersistentVolumeClaim) *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
	}
}

func (b *binder) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, name string) error {
	volume, err := b.Volumes.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: class.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name},
			},
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, ClaimRef: referenceTo(claim),
			StorageClassName: class.Name, MountOptions: class.MountOptions, PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
		},
	})
	if err != nil {
		b.events.Warning(claim, "ProvisioningFailed", "%v", err)
		return err
	}
	b.events.Normal(claim, "ProvisioningSucceeded", "Successfully provisioned volume %s", name)
	return b.bind(ctx, claim, volume)
}

// bind writes the volume first, as that decides between claims that want the same one.
func (b *binder) bind(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	if ref := volume.Spec.ClaimRef; ref == nil || ref.UID == "" {
		if err := Reserve(ctx, b.Cluster, claim, volume); err != nil {
			return err
		}
	}
	if claim.Spec.VolumeName == "" || claim.Annotations[bindCompleted] == "" {
		err := b.Claims.Update(ctx, claim, func(live *corev1.PersistentVolumeClaim) {
			if live.Spec.VolumeName == "" {
				live.Spec.VolumeName = volume.Name
				metav1.SetMetaDataAnnotation(&live.ObjectMeta, boundByController, "yes")
			}
			if provisioner := volume.Annotations[provisionedBy]; provisioner != "" {
				metav1.SetMetaDataAnnotation(&live.ObjectMeta, storageProvisioner, provisioner)
				metav1.SetMetaDataAnnotation(&live.ObjectMeta, betaProvisioner, provisioner)
			}
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, bindCompleted, "yes")
		})
		if err != nil {
			return err
		}
	}
	if wanted := claim.Spec.Resources.Requests.Storage(); isSimulated(volume) && wanted.Cmp(*volume.Spec.Capacity.Storage()) > 0 {
		return b.Volumes.Update(ctx, volume, func(live *corev1.PersistentVolume) { live.Spec.Capacity[corev1.ResourceStorage] = *wanted })
	}
	showBound := func(status *corev1.PersistentVolumeClaimStatus) {
		status.Phase, status.AccessModes, status.Capacity = corev1.ClaimBound, slices.Clone(volume.Spec.AccessModes), maps.Clone(volume.Spec.Capacity)
	}
	status := claim.Status
	showBound(&status)
	if equality.Semantic.DeepEqual(status, claim.Status) {
		return nil
	}
	return b.Claims.UpdateStatus(ctx, claim, func(live *corev1.PersistentVolumeClaim) { showBound(&live.Status) })
}

// Reserve makes a volume name a claim as its own, unless another has come first.
func Reserve(ctx context.Context, c *cluster.Cluster, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	won := false
	err := c.Volumes.Update(ctx, volume, func(live *corev1.PersistentVolume) {
		if live.Spec.ClaimRef == nil {
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, boundByController, "yes")
		}
		if won = live.Spec.ClaimRef == nil || isFor(live, claim); won {
			live.Spec.ClaimRef = referenceTo(claim)
		}
	})
	if err == nil && !won {
		return apierrors.NewConflict(corev1.Resource("persistentvolumes"), volume.Name, errors.New("another claim has taken it"))
	}
	return err
}
