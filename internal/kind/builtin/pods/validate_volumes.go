package pods

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/volumesource"
)

func (r *specRules) validateVolumes(spec *define.Checker) {
	if len(r.spec.Volumes) == 0 {
		return
	}
	r.volumes = make(map[string]*corev1.VolumeSource, len(r.spec.Volumes))
	r.allVolumes = make(map[string]*corev1.VolumeSource, len(r.spec.Volumes))
	for i := range r.spec.Volumes {
		check, volume := spec.At("volumes").Index(i), &r.spec.Volumes[i]
		faults := len(check.Errors())
		r.validateSource(check, volume)
		check.At("name").DNSLabel(volume.Name)
		if r.volumes[volume.Name] != nil {
			check.At("name").Duplicate(volume.Name)
		}
		r.allVolumes[volume.Name] = &volume.VolumeSource
		if len(check.Errors()) == faults {
			r.volumes[volume.Name] = &volume.VolumeSource
		}
	}
	if r.pod != nil {
		r.validateVolumesOfPod(spec.At("volumes"))
	}
}

// validateVolumesOfPod has the rules that need a Pod's name and service account, which a template does not settle.
func (r *specRules) validateVolumesOfPod(check *define.Checker) {
	ephemeral := map[string]bool{}
	for i := range r.spec.Volumes {
		if volume := &r.spec.Volumes[i]; volume.Ephemeral != nil {
			ephemeral[volume.Name] = true
		}
	}
	for i := range r.spec.Volumes {
		volume := &r.spec.Volumes[i]
		if claim := volume.PersistentVolumeClaim; claim != nil && r.pod.Name != "" {
			suffix, ofPod := strings.CutPrefix(claim.ClaimName, r.pod.Name)
			if name, dashed := strings.CutPrefix(suffix, "-"); ofPod && dashed && ephemeral[name] {
				check.Index(i).At("persistentVolumeClaim", "claimName").Invalid(claim.ClaimName,
					"must not be the claim that is made for one of the Pod's ephemeral volumes")
			}
		}
		if volume.Projected == nil || r.spec.ServiceAccountName != "" {
			continue
		}
		for j, source := range volume.Projected.Sources {
			forbid(check.Index(i).At("projected", "sources").Index(j), "needs `serviceAccountName` to be set",
				member{"serviceAccountToken", source.ServiceAccountToken != nil})
		}
	}
}

// validateSource checks a volume's first source, and refuses any others. The order is that of kube-apiserver.
// A volume with no source is an emptyDir by default.
func (r *specRules) validateSource(check *define.Checker, volume *corev1.Volume) {
	u := &union{check: check}
	choose(u, "emptyDir", volume.EmptyDir, validateEmptyDir)
	choose(u, "hostPath", volume.HostPath, volumesource.HostPath)
	choose(u, "gitRepo", volume.GitRepo, validateGitRepo)
	choose(u, "persistentDisk", volume.GCEPersistentDisk, volumesource.GCEPersistentDisk)
	choose(u, "awsElasticBlockStore", volume.AWSElasticBlockStore, volumesource.AWSElasticBlockStore)
	choose(u, "secret", volume.Secret, validateSecretVolume)
	choose(u, "nfs", volume.NFS, volumesource.NFS)
	choose(u, "iscsi", volume.ISCSI, func(at *define.Checker, source *corev1.ISCSIVolumeSource) {
		volumesource.ISCSI(at, iscsiTargetOf(source))
	})
	choose(u, "glusterfs", volume.Glusterfs, func(at *define.Checker, source *corev1.GlusterfsVolumeSource) {
		volumesource.Glusterfs(at, source.EndpointsName, source.Path)
	})
	choose(u, "flocker", volume.Flocker, volumesource.Flocker)
	choose(u, "persistentVolumeClaim", volume.PersistentVolumeClaim, validateClaimVolume)
	choose(u, "rbd", volume.RBD, func(at *define.Checker, source *corev1.RBDVolumeSource) {
		volumesource.RBD(at, source.CephMonitors, source.RBDImage)
	})
	choose(u, "cinder", volume.Cinder, func(at *define.Checker, source *corev1.CinderVolumeSource) {
		at.At("volumeID").NotEmpty(source.VolumeID)
		validateSecretRef(at.At("secretRef"), source.SecretRef)
	})
	choose(u, "cephfs", volume.CephFS, func(at *define.Checker, source *corev1.CephFSVolumeSource) {
		volumesource.CephFS(at, source.Monitors)
	})
	choose(u, "quobyte", volume.Quobyte, volumesource.Quobyte)
	choose(u, "downwardAPI", volume.DownwardAPI, validateDownwardVolume)
	choose(u, "fc", volume.FC, volumesource.FC)
	choose(u, "flexVolume", volume.FlexVolume, func(at *define.Checker, source *corev1.FlexVolumeSource) {
		volumesource.Flex(at, source.Driver, source.Options)
	})
	choose(u, "configMap", volume.ConfigMap, validateConfigMapVolume)
	choose(u, "azureFile", volume.AzureFile, func(at *define.Checker, source *corev1.AzureFileVolumeSource) {
		volumesource.AzureFile(at, source.SecretName, source.ShareName)
	})
	choose(u, "vsphereVolume", volume.VsphereVolume, volumesource.Vsphere)
	choose(u, "photonPersistentDisk", volume.PhotonPersistentDisk, volumesource.Photon)
	choose(u, "portworxVolume", volume.PortworxVolume, volumesource.Portworx)
	choose(u, "azureDisk", volume.AzureDisk, volumesource.AzureDisk)
	choose(u, "storageos", volume.StorageOS, func(at *define.Checker, source *corev1.StorageOSVolumeSource) {
		volumesource.StorageOS(at, source.VolumeName, source.VolumeNamespace)
		validateSecretRef(at.At("secretRef"), source.SecretRef)
	})
	choose(u, "projected", volume.Projected, validateProjectedVolume)
	choose(u, "scaleIO", volume.ScaleIO, func(at *define.Checker, source *corev1.ScaleIOVolumeSource) {
		volumesource.ScaleIO(at, source.Gateway, source.System, source.VolumeName)
	})
	choose(u, "csi", volume.CSI, validateCSI)
	choose(u, "ephemeral", volume.Ephemeral, func(at *define.Checker, source *corev1.EphemeralVolumeSource) {
		validateClaimTemplate(at.At("volumeClaimTemplate"), source.VolumeClaimTemplate)
		r.validateEphemeralClaimName(check.At("name"), volume.Name)
	})
	choose(u, "image", volume.Image, r.validateImageVolume)
	if volume.ISCSI != nil {
		volumesource.ISCSIInterfaceName(check.At("name"), volume.Name, iscsiTargetOf(volume.ISCSI))
	}
}

// union is the sources of a volume, while they are checked.
type union struct {
	check  *define.Checker
	chosen bool
}

// choose checks a source if it is the first that is set, and refuses it if it is a later one.
func choose[T any](u *union, name string, source *T, validate func(*define.Checker, *T)) {
	switch {
	case source == nil:
	case !u.chosen:
		u.chosen = true
		validate(u.check.At(name), source)
	default:
		u.check.At(nameAsSecondSource(name)).Forbidden("may not specify more than 1 volume type")
	}
}

// nameAsSecondSource returns the name under which kube-apiserver refuses a second source. For three of them,
// that is not the name in its other errors.
func nameAsSecondSource(name string) string {
	switch name {
	case "persistentDisk":
		return "gcePersistentDisk"
	case "cephfs":
		return "cephFS"
	case "downwardAPI":
		return "downwarAPI"
	}
	return name
}

func validateEmptyDir(check *define.Checker, source *corev1.EmptyDirVolumeSource) {
	if source.SizeLimit != nil && source.SizeLimit.Sign() < 0 {
		check.At("sizeLimit").Forbidden("must not be negative")
	}
	if mode := source.Mode; mode != nil && (*mode < 0 || *mode > 0o1777) {
		check.At("mode").Invalid(*mode, "must be a number between 0 and 01777 (octal), both inclusive")
	}
}

func validateGitRepo(check *define.Checker, source *corev1.GitRepoVolumeSource) {
	check.At("repository").NotEmpty(source.Repository)
	validateRelativePath(check.At("directory"), source.Directory)
}

func validateClaimVolume(check *define.Checker, source *corev1.PersistentVolumeClaimVolumeSource) {
	check.At("claimName").NotEmpty(source.ClaimName)
}

func iscsiTargetOf(source *corev1.ISCSIVolumeSource) volumesource.ISCSITarget {
	return volumesource.ISCSITarget{
		Portal: source.TargetPortal, IQN: source.IQN, Lun: source.Lun, InitiatorName: source.InitiatorName,
		UsesCHAP: source.DiscoveryCHAPAuth || source.SessionCHAPAuth, HasSecret: source.SecretRef != nil,
	}
}

func validateSecretRef(check *define.Checker, reference *corev1.LocalObjectReference) {
	if reference != nil {
		check.At("name").NotEmpty(reference.Name)
	}
}

func validateCSI(check *define.Checker, source *corev1.CSIVolumeSource) {
	volumesource.CSIDriverName(check.At("driver"), source.Driver)
	validateSecretRef(check.At("nodePublishSecretRef"), source.NodePublishSecretRef)
	if source.NodePublishSecretRef != nil {
		check.At("name").DNSSubdomain(source.NodePublishSecretRef.Name)
	}
}

func (r *specRules) validateImageVolume(check *define.Checker, source *corev1.ImageVolumeSource) {
	if r.pod != nil {
		check.At("reference").NotEmpty(source.Reference)
	}
	validatePullPolicy(check.At("pullPolicy"), source.PullPolicy)
}

// validateEphemeralClaimName checks the name that the claim of an ephemeral volume will get.
func (r *specRules) validateEphemeralClaimName(check *define.Checker, volume string) {
	if r.pod == nil || r.pod.Name == "" || volume == "" {
		return
	}
	// A name that is far too long would otherwise be read whole for each volume.
	pod := r.pod.Name[:min(len(r.pod.Name), validation.DNS1123SubdomainMaxLength)]
	for _, problem := range validation.IsDNS1123Subdomain(pod + "-" + volume) {
		check.Invalid(volume, "its claim is named after the Pod and the volume, and "+problem)
	}
}

func validateClaimTemplate(check *define.Checker, template *corev1.PersistentVolumeClaimTemplate) {
	if template == nil {
		check.Required("")
		return
	}
	validateClaimMetadata(check.At("metadata"), &template.ObjectMeta)
	persistentvolumes.ValidateClaimSpec(check.At("spec"), &template.Spec)
}

func validateClaimMetadata(check *define.Checker, metadata *metav1.ObjectMeta) {
	check.At("labels").Labels(metadata.Labels)
	check.Add(metavalidation.ValidateAnnotations(metadata.Annotations, check.At("annotations").Path)...)
	forbid(check, "cannot be set; a claim's template has only labels and annotations",
		member{"name", metadata.Name != ""},
		member{"generateName", metadata.GenerateName != ""},
		member{"namespace", metadata.Namespace != ""},
		member{"selfLink", metadata.SelfLink != ""}, //nolint:staticcheck // a client can still send it
		member{"uID", metadata.UID != ""},           // as kube-apiserver spells it
		member{"resourceVersion", metadata.ResourceVersion != ""},
		member{"generation", metadata.Generation != 0},
		member{"creationTimestamp", !metadata.CreationTimestamp.IsZero()},
		member{"deletionTimestamp", metadata.DeletionTimestamp != nil},
		member{"deletionGracePeriodSeconds", metadata.DeletionGracePeriodSeconds != nil},
		member{"ownerReferences", metadata.OwnerReferences != nil},
		member{"finalizers", metadata.Finalizers != nil},
		member{"managedFields", metadata.ManagedFields != nil})
}
