// Package volumesource has the rules of the volume sources that Pods and PersistentVolumes share.
//
// Each function takes a Checker at the source, and a source that is not nil. Where the two kinds have different
// types for one source, it takes the fields that they have in common.
package volumesource

import (
	"net"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// NoBacksteps refuses a path that has ".." as an element.
func NoBacksteps(check *define.Checker, path string) {
	for element := range strings.SplitSeq(path, "/") {
		if element == ".." {
			check.Invalid(path, "must not contain '..'")
			return
		}
	}
}

// HostPath checks a path on the node.
func HostPath(check *define.Checker, source *corev1.HostPathVolumeSource) {
	if !check.At("path").NotEmpty(source.Path) {
		return
	}
	NoBacksteps(check.At("path"), source.Path)
	define.OneOf(check.At("type"), ptr.Deref(source.Type, corev1.HostPathUnset), corev1.HostPathUnset,
		corev1.HostPathBlockDev, corev1.HostPathCharDev, corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate,
		corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
}

// NFS checks an NFS export.
func NFS(check *define.Checker, source *corev1.NFSVolumeSource) {
	check.At("server").NotEmpty(source.Server)
	check.At("path").NotEmpty(source.Path)
	if !strings.HasPrefix(source.Path, "/") {
		check.At("path").Invalid(source.Path, "must be an absolute path")
	}
}

// GCEPersistentDisk checks a disk of Google Compute Engine.
func GCEPersistentDisk(check *define.Checker, source *corev1.GCEPersistentDiskVolumeSource) {
	check.At("pdName").NotEmpty(source.PDName)
	oneByte(check.At("partition"), source.Partition)
}

// AWSElasticBlockStore checks an EBS volume.
func AWSElasticBlockStore(check *define.Checker, source *corev1.AWSElasticBlockStoreVolumeSource) {
	check.At("volumeID").NotEmpty(source.VolumeID)
	oneByte(check.At("partition"), source.Partition)
}

// oneByte checks the number of a partition or of a logical unit.
func oneByte(check *define.Checker, number int32) {
	check.Invalid(number, validation.IsInRange(int(number), 0, 255)...)
}

// FC checks a Fibre Channel volume.
func FC(check *define.Checker, source *corev1.FCVolumeSource) {
	if len(source.TargetWWNs) == 0 {
		if len(source.WWIDs) == 0 {
			check.At("targetWWNs").Required("one of `targetWWNs` and `wwids` is needed")
		}
		return
	}
	if len(source.WWIDs) > 0 {
		check.At("targetWWNs").Invalid(source.TargetWWNs, "may not be set together with `wwids`")
	}
	if source.Lun == nil {
		check.At("lun").Required("`targetWWNs` needs it")
	} else {
		oneByte(check.At("lun"), *source.Lun)
	}
}

// Flocker checks a Flocker dataset.
func Flocker(check *define.Checker, source *corev1.FlockerVolumeSource) {
	switch {
	case source.DatasetName == "" && source.DatasetUUID == "":
		check.Required("one of `datasetName` and `datasetUUID` is needed")
	case source.DatasetName != "" && source.DatasetUUID != "":
		check.Invalid(source.DatasetName, "may have only one of `datasetName` and `datasetUUID`")
	}
	if strings.Contains(source.DatasetName, "/") {
		check.At("datasetName").Invalid(source.DatasetName, "must not contain '/'")
	}
}

// AzureDisk checks an Azure data disk.
func AzureDisk(check *define.Checker, source *corev1.AzureDiskVolumeSource) {
	check.At("diskName").NotEmpty(source.DiskName)
	check.At("diskURI").NotEmpty(source.DataDiskURI)
	if source.CachingMode != nil {
		define.OneOf(check.At("cachingMode"), *source.CachingMode,
			corev1.AzureDataDiskCachingNone, corev1.AzureDataDiskCachingReadOnly, corev1.AzureDataDiskCachingReadWrite)
	}
	if source.Kind == nil {
		return
	}
	define.OneOf(check.At("kind"), *source.Kind,
		corev1.AzureDedicatedBlobDisk, corev1.AzureManagedDisk, corev1.AzureSharedBlobDisk)
	prefix := "https://"
	if *source.Kind == corev1.AzureManagedDisk {
		prefix = "/subscriptions/"
	}
	if !strings.HasPrefix(source.DataDiskURI, prefix) {
		check.Add(field.NotSupported(check.At("diskURI").Path, source.DataDiskURI, []string{prefix + "..."}))
	}
}

// AzureFile checks an Azure file share.
func AzureFile(check *define.Checker, secretName, shareName string) {
	check.At("secretName").NotEmpty(secretName)
	check.At("shareName").NotEmpty(shareName)
}

// Vsphere checks a vSphere disk.
func Vsphere(check *define.Checker, source *corev1.VsphereVirtualDiskVolumeSource) {
	check.At("volumePath").NotEmpty(source.VolumePath)
}

// Photon checks a disk of Photon Controller.
func Photon(check *define.Checker, source *corev1.PhotonPersistentDiskVolumeSource) {
	check.At("pdID").NotEmpty(source.PdID)
}

// Portworx checks a Portworx volume.
func Portworx(check *define.Checker, source *corev1.PortworxVolumeSource) {
	check.At("volumeID").NotEmpty(source.VolumeID)
}

// Quobyte checks a Quobyte volume.
func Quobyte(check *define.Checker, source *corev1.QuobyteVolumeSource) {
	const longestTenant = 64
	switch {
	case source.Registry == "":
		check.At("registry").Required("")
	case len(source.Tenant) > longestTenant:
		check.At("tenant").Required("must be a UUID of at most 64 characters")
	default:
		for address := range strings.SplitSeq(source.Registry, ",") {
			if _, _, err := net.SplitHostPort(address); err != nil {
				check.At("registry").Invalid(source.Registry, "must be one or more of host:port, with commas between")
				break
			}
		}
	}
	check.At("volume").NotEmpty(source.Volume)
}

// Glusterfs checks a Gluster volume.
func Glusterfs(check *define.Checker, endpoints, path string) {
	check.At("endpoints").NotEmpty(endpoints)
	check.At("path").NotEmpty(path)
}

// CephFS checks a Ceph file system.
func CephFS(check *define.Checker, monitors []string) {
	if len(monitors) == 0 {
		check.At("monitors").Required("")
	}
}

// RBD checks a Ceph block device.
func RBD(check *define.Checker, monitors []string, image string) {
	CephFS(check, monitors)
	check.At("image").NotEmpty(image)
}

// ScaleIO checks a ScaleIO volume.
func ScaleIO(check *define.Checker, gateway, system, volumeName string) {
	check.At("gateway").NotEmpty(gateway)
	check.At("system").NotEmpty(system)
	check.At("volumeName").NotEmpty(volumeName)
}

// StorageOS checks a StorageOS volume, but for its Secret.
func StorageOS(check *define.Checker, volumeName, volumeNamespace string) {
	check.At("volumeName").DNSLabel(volumeName)
	if volumeNamespace != "" {
		check.At("volumeNamespace").DNSLabel(volumeNamespace)
	}
}

// Flex checks a FlexVolume.
func Flex(check *define.Checker, driver string, options map[string]string) {
	check.At("driver").NotEmpty(driver)
	for key := range options {
		domain, _, _ := strings.Cut(key, "/")
		domain = "." + strings.ToLower(domain)
		if strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io") {
			check.At("options").Key(key).Invalid(key, "the domains kubernetes.io and k8s.io are reserved")
		}
	}
}

// CSIDriverName requires the name of a CSI driver. The Checker is at the name.
func CSIDriverName(check *define.Checker, name string) {
	const longest = 63
	check.NotEmpty(name)
	check.MaxBytes(name, longest)
	check.Invalid(name, validation.IsDNS1123Subdomain(strings.ToLower(name))...)
}
