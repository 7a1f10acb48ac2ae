package builtin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
)

type (
	claim  = corev1.PersistentVolumeClaim
	volume = corev1.PersistentVolume
)

const unset = "<unset>"

func volumeKinds() []row {
	core := corev1.SchemeGroupVersion
	return []row{
		define(names{version: core, resource: "persistentvolumeclaims", short: []string{"pvc"}, namespaced: true, status: true}, func(Environment) behavior[claim] {
			return behavior[claim]{defaults: defaultClaim, validate: validateClaim, validateStatus: validateClaimStatus, deletion: answersWithObject(), columns: aged(
				text("Status", func(c *claim) string { return phaseOf(c, string(c.Status.Phase)) }),
				text("Volume", func(c *claim) string { return c.Spec.VolumeName }),
				text("Capacity", func(c *claim) string { return onceBound(c, c.Status.Capacity.Storage().String()) }),
				text("Access Modes", func(c *claim) string { return onceBound(c, abbreviateModes(c.Status.AccessModes)) }),
				text("StorageClass", func(c *claim) string { return valueOr(c.Spec.StorageClassName, "") }),
				text("VolumeAttributesClass", func(c *claim) string { return valueOr(c.Spec.VolumeAttributesClassName, unset) }),
				text("VolumeMode", func(c *claim) string { return valueOr(c.Spec.VolumeMode, unset) }).wide(),
			)}
		}),
		define(names{version: core, resource: "persistentvolumes", short: []string{"pv"}, status: true}, func(Environment) behavior[volume] {
			return behavior[volume]{
				defaults: defaultPersistentVolume, deletion: answersWithObject(),
				prepare: func(_ context.Context, v, old *volume, _ user.Info) error {
					if old == nil {
						v.Status.LastPhaseTransitionTime = new(metav1.Now())
					}
					return nil
				},
				columns: aged(
					text("Capacity", func(v *volume) string { return v.Spec.Capacity.Storage().String() }),
					text("Access Modes", func(v *volume) string { return abbreviateModes(v.Spec.AccessModes) }),
					text("Reclaim Policy", func(v *volume) string { return string(v.Spec.PersistentVolumeReclaimPolicy) }),
					text("Status", func(v *volume) string { return phaseOf(v, string(v.Status.Phase)) }),
					text("Claim", func(v *volume) string {
						bound := cmp.Or(v.Spec.ClaimRef, &corev1.ObjectReference{})
						return strings.Trim(bound.Namespace+"/"+bound.Name, "/")
					}),
					text("StorageClass", func(v *volume) string { return v.Spec.StorageClassName }),
					text("VolumeAttributesClass", func(v *volume) string { return valueOr(v.Spec.VolumeAttributesClassName, unset) }),
					text("Reason", func(v *volume) string { return v.Status.Reason }),
					text("VolumeMode", func(v *volume) string { return valueOr(v.Spec.VolumeMode, unset) }).wide(),
				),
			}
		}),
	}
}

func phaseOf(obj metav1.Object, phase string) string {
	if obj.GetDeletionTimestamp() != nil {
		return "Terminating"
	}
	return phase
}

func onceBound(c *claim, text string) string {
	if c.Spec.VolumeName == "" {
		return ""
	}
	return text
}

func abbreviateModes(modes []corev1.PersistentVolumeAccessMode) string {
	var short []string
	for _, known := range [][2]string{{"ReadWriteOnce", "RWO"}, {"ReadOnlyMany", "ROX"}, {"ReadWriteMany", "RWX"}, {"ReadWriteOncePod", "RWOP"}} {
		if slices.Contains(modes, corev1.PersistentVolumeAccessMode(known[0])) {
			short = append(short, known[1])
		}
	}
	return strings.Join(short, ",")
}

func defaultClaim(c *claim) {
	defaultClaimSpec(&c.Spec)
	orDefault(&c.Status.Phase, corev1.ClaimPending)
}

func defaultClaimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	orNew(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Resources.Limits, spec.Resources.Requests)
	// The two ways to name a source mirror each other where they can.
	if source := spec.DataSource; source != nil {
		orNew(&spec.DataSourceRef, corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name})
	} else if source := spec.DataSourceRef; source != nil && source.Namespace == nil {
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	}
}

func defaultPersistentVolume(v *volume) {
	spec := &v.Spec
	orDefault(&v.Status.Phase, corev1.VolumePending)
	orDefault(&spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	orNew(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Capacity)
	defaultSharedSources(spec.HostPath, spec.AzureDisk)
	switch {
	case spec.ISCSI != nil:
		orDefault(&spec.ISCSI.ISCSIInterface, "default")
	case spec.RBD != nil:
		defaultRBD(&spec.RBD.RBDPool, &spec.RBD.RadosUser, &spec.RBD.Keyring)
	case spec.ScaleIO != nil:
		defaultScaleIO(&spec.ScaleIO.StorageMode, &spec.ScaleIO.FSType)
	}
}

func validateClaimSpec(check *checker, spec *corev1.PersistentVolumeClaimSpec) {
	if len(spec.AccessModes) == 0 {
		check.at("accessModes").required("at least 1 access mode is required")
	}
	for _, mode := range spec.AccessModes {
		oneOf(check.at("accessModes"), mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
	}
	if len(spec.AccessModes) > 1 && slices.Contains(spec.AccessModes, corev1.ReadWriteOncePod) {
		check.at("accessModes").forbidden("may not use ReadWriteOncePod with other access modes")
	}
	storage := check.at("resources").key(string(corev1.ResourceStorage))
	if size, asked := spec.Resources.Requests[corev1.ResourceStorage]; !asked {
		storage.required("")
	} else if size.Sign() <= 0 {
		storage.invalid(size.String(), "must be greater than zero")
	}
	check.at("selector").selector(spec.Selector)
	check.at("storageClassName").subdomain(valueOr(spec.StorageClassName, ""))
	oneOf(check.at("volumeMode"), *spec.VolumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	check.at("volumeAttributesClassName").subdomain(valueOr(spec.VolumeAttributesClassName, ""))
	if source := spec.DataSource; source != nil {
		validateDataSource(check.at("dataSource"), valueOr(source.APIGroup, ""), source.Kind, source.Name)
	}
	if source := spec.DataSourceRef; source != nil {
		validateDataSource(check.at("dataSourceRef"), valueOr(source.APIGroup, ""), source.Kind, source.Name)
	}
}

func validateDataSource(check *checker, group, of, name string) {
	if check.at("name").present(name); check.at("kind").present(of) && group == "" && of != "PersistentVolumeClaim" {
		check.invalid(of, "must be 'PersistentVolumeClaim' when referencing the default apiGroup")
	}
}

func validateClaimStatus(_ context.Context, check *checker, c, _ *claim) {
	for name, size := range c.Status.Capacity {
		check.at("status", "capacity").key(string(name)).quantity(size)
	}
}

func validateClaim(_ context.Context, check *checker, c, old *claim) {
	validateClaimSpec(check.at("spec"), &c.Spec)
	if old == nil {
		return
	}
	// With all that may change put back, nothing may differ.
	rest := c.Spec.DeepCopy()
	if old.Spec.VolumeName == "" {
		rest.VolumeName = ""
	}
	if old.Spec.StorageClassName == nil {
		rest.StorageClassName = nil
	}
	if old.Status.Phase == corev1.ClaimBound {
		rest.Resources.Requests, rest.VolumeAttributesClassName = old.Spec.Resources.Requests, old.Spec.VolumeAttributesClassName
	}
	if !same(*rest, old.Spec) {
		check.at("spec").forbidden("spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	}
	size := c.Spec.Resources.Requests.Storage()
	if size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0 {
		check.at("spec", "resources", "requests", "storage").forbidden("field can not be less than status.capacity")
	}
}
