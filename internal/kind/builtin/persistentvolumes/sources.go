package persistentvolumes

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/volumesource"
)

// source is one member of the union of a volume's sources.
type source struct {
	name     string
	isSet    bool
	validate func(at *define.Checker)
}

// validateSource requires exactly one source. It checks the first, in kube-apiserver's order, and forbids the others.
func validateSource(check *define.Checker, name string, spec *corev1.PersistentVolumeSpec) {
	found := false
	for _, each := range sourcesOf(check, name, spec) {
		switch {
		case !each.isSet:
		case !found, each.name == "flexVolume": // kube-apiserver lets this one stand beside an earlier source
			found = true
			each.validate(check.At(each.name))
		case each.name == "cephfs":
			check.At("cephFS").Forbidden(onlyOneSource) // kube-apiserver's spelling
		default:
			check.At(each.name).Forbidden(onlyOneSource)
		}
	}
	if !found {
		check.Required("must specify a volume type")
	}
}

const onlyOneSource = "may not specify more than 1 volume type"

func sourcesOf(check *define.Checker, name string, spec *corev1.PersistentVolumeSpec) []source {
	return []source{
		{"hostPath", spec.HostPath != nil, func(at *define.Checker) { volumesource.HostPath(at, spec.HostPath) }},
		{"gcePersistentDisk", spec.GCEPersistentDisk != nil, func(*define.Checker) {
			volumesource.GCEPersistentDisk(check.At("persistentDisk"), spec.GCEPersistentDisk) // kube-apiserver's path
		}},
		{"awsElasticBlockStore", spec.AWSElasticBlockStore != nil, func(at *define.Checker) {
			volumesource.AWSElasticBlockStore(at, spec.AWSElasticBlockStore)
		}},
		{"glusterfs", spec.Glusterfs != nil, func(at *define.Checker) { validateGlusterfs(at, spec.Glusterfs) }},
		{"flocker", spec.Flocker != nil, func(at *define.Checker) { volumesource.Flocker(at, spec.Flocker) }},
		{"nfs", spec.NFS != nil, func(at *define.Checker) { volumesource.NFS(at, spec.NFS) }},
		{"rbd", spec.RBD != nil, func(at *define.Checker) {
			volumesource.RBD(at, spec.RBD.CephMonitors, spec.RBD.RBDImage)
		}},
		{"quobyte", spec.Quobyte != nil, func(at *define.Checker) { volumesource.Quobyte(at, spec.Quobyte) }},
		{"cephfs", spec.CephFS != nil, func(at *define.Checker) { volumesource.CephFS(at, spec.CephFS.Monitors) }},
		{"iscsi", spec.ISCSI != nil, func(at *define.Checker) { validateISCSI(at, name, spec.ISCSI) }},
		{"cinder", spec.Cinder != nil, func(at *define.Checker) { validateCinder(at, spec.Cinder) }},
		{"fc", spec.FC != nil, func(at *define.Checker) { volumesource.FC(at, spec.FC) }},
		{"flexVolume", spec.FlexVolume != nil, func(at *define.Checker) {
			volumesource.Flex(at, spec.FlexVolume.Driver, spec.FlexVolume.Options)
		}},
		{"azureFile", spec.AzureFile != nil, func(at *define.Checker) { validateAzureFile(at, spec.AzureFile) }},
		{"vsphereVolume", spec.VsphereVolume != nil, func(at *define.Checker) {
			volumesource.Vsphere(at, spec.VsphereVolume)
		}},
		{"photonPersistentDisk", spec.PhotonPersistentDisk != nil, func(at *define.Checker) {
			volumesource.Photon(at, spec.PhotonPersistentDisk)
		}},
		{"portworxVolume", spec.PortworxVolume != nil, func(at *define.Checker) {
			volumesource.Portworx(at, spec.PortworxVolume)
		}},
		{"azureDisk", spec.AzureDisk != nil, func(at *define.Checker) { volumesource.AzureDisk(at, spec.AzureDisk) }},
		{"scaleIO", spec.ScaleIO != nil, func(at *define.Checker) {
			volumesource.ScaleIO(at, spec.ScaleIO.Gateway, spec.ScaleIO.System, spec.ScaleIO.VolumeName)
		}},
		{"local", spec.Local != nil, func(*define.Checker) { validateLocal(check, spec) }},
		{"storageos", spec.StorageOS != nil, func(at *define.Checker) { validateStorageOS(at, spec.StorageOS) }},
		{"csi", spec.CSI != nil, func(at *define.Checker) { validateCSI(at, spec.CSI) }},
	}
}

func validateGlusterfs(check *define.Checker, gluster *corev1.GlusterfsPersistentVolumeSource) {
	volumesource.Glusterfs(check, gluster.EndpointsName, gluster.Path)
	if namespace := gluster.EndpointsNamespace; namespace != nil {
		check.At("endpointsNamespace").Invalid(*namespace, validation.IsDNS1123Label(*namespace)...)
	}
}

func validateISCSI(check *define.Checker, volumeName string, iscsi *corev1.ISCSIPersistentVolumeSource) {
	target := volumesource.ISCSITarget{
		Portal: iscsi.TargetPortal, IQN: iscsi.IQN, Lun: iscsi.Lun, InitiatorName: iscsi.InitiatorName,
		UsesCHAP: iscsi.DiscoveryCHAPAuth || iscsi.SessionCHAPAuth, HasSecret: iscsi.SecretRef != nil,
	}
	volumesource.ISCSI(check, target)
	volumesource.ISCSIInterfaceName(check.At("targetportal"), volumeName, target) // kube-apiserver's spelling
	if iscsi.SecretRef != nil {
		check.At("secretRef", "name").NotEmpty(iscsi.SecretRef.Name)
	}
}

func validateCinder(check *define.Checker, cinder *corev1.CinderPersistentVolumeSource) {
	check.At("volumeID").NotEmpty(cinder.VolumeID)
	if secret := cinder.SecretRef; secret != nil {
		requireNames(check.At("secretRef"), secret.Namespace, secret.Name)
	}
}

func validateStorageOS(check *define.Checker, storageOS *corev1.StorageOSPersistentVolumeSource) {
	volumesource.StorageOS(check, storageOS.VolumeName, storageOS.VolumeNamespace)
	if secret := storageOS.SecretRef; secret != nil {
		requireNames(check.At("secretRef"), secret.Namespace, secret.Name)
	}
}

func requireNames(check *define.Checker, namespace, name string) {
	check.At("name").NotEmpty(name)
	check.At("namespace").NotEmpty(namespace)
}

func validateAzureFile(check *define.Checker, share *corev1.AzureFilePersistentVolumeSource) {
	volumesource.AzureFile(check, share.SecretName, share.ShareName)
	if share.SecretNamespace != nil {
		check.At("secretNamespace").NotEmpty(*share.SecretNamespace)
	}
}

// validateLocal takes a Checker at the spec, since a local volume needs more than its source.
func validateLocal(check *define.Checker, spec *corev1.PersistentVolumeSpec) {
	if at := check.At("local", "path"); at.NotEmpty(spec.Local.Path) {
		volumesource.NoBacksteps(at, spec.Local.Path)
	}
	if spec.NodeAffinity == nil {
		check.At("nodeAffinity").Required("Local volume requires node affinity")
	}
}

func validateCSI(check *define.Checker, csi *corev1.CSIPersistentVolumeSource) {
	volumesource.CSIDriverName(check.At("driver"), csi.Driver)
	check.At("volumeHandle").NotEmpty(csi.VolumeHandle)
	// kube-apiserver leaves nodeStageSecretRef unchecked.
	validateSecretReference(check.At("controllerPublishSecretRef"), csi.ControllerPublishSecretRef)
	validateSecretReference(check.At("controllerExpandSecretRef"), csi.ControllerExpandSecretRef)
	validateSecretReference(check.At("nodePublishSecretRef"), csi.NodePublishSecretRef)
	validateSecretReference(check.At("nodeExpandSecretRef"), csi.NodeExpandSecretRef)
}

func validateSecretReference(check *define.Checker, secret *corev1.SecretReference) {
	if secret == nil {
		return
	}
	if check.At("name").NotEmpty(secret.Name) {
		check.At("name").DNSSubdomain(secret.Name)
	}
	check.At("namespace").DNSLabel(secret.Namespace)
}
