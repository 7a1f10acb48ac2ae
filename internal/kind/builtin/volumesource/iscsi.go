package volumesource

import (
	"regexp"
	"strings"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// ISCSITarget is what the iSCSI sources of Pods and PersistentVolumes have in common.
type ISCSITarget struct {
	Portal, IQN   string
	Lun           int32
	InitiatorName *string
	// UsesCHAP is set if either discovery or the session is authenticated.
	UsesCHAP  bool
	HasSecret bool
}

// ISCSI checks an iSCSI target.
func ISCSI(check *define.Checker, target ISCSITarget) {
	check.At("targetPortal").NotEmpty(target.Portal)
	if check.At("iqn").NotEmpty(target.IQN) {
		iscsiName(check.At("iqn"), target.IQN)
	}
	oneByte(check.At("lun"), target.Lun)
	if target.UsesCHAP && !target.HasSecret {
		check.At("secretRef").Required("CHAP authentication needs it")
	}
	if target.InitiatorName != nil {
		iscsiName(check.At("initiatorname"), *target.InitiatorName) // in lower case, as kube-apiserver has it
	}
}

// ISCSIInterfaceName checks the name of the interface that a node makes for a target with an initiator.
// The name consists of the volume's name and the portal.
func ISCSIInterfaceName(check *define.Checker, volumeName string, target ISCSITarget) {
	const longest = 64
	if target.InitiatorName != nil && len(volumeName)+len(":")+len(target.Portal) > longest {
		check.Invalid(volumeName,
			"with `initiatorName`, the volume's name, a colon and `targetPortal` may have at most 64 characters in all")
	}
}

// iscsiName requires one of the three forms of a node's name in RFC 3720 and RFC 3980.
func iscsiName(check *define.Checker, name string) {
	pattern := `^(eui.[0-9A-Za-z]{16}|naa.[0-9A-Za-z]{32})$`
	if strings.HasPrefix(name, "iqn") {
		pattern = `iqn\.[0-9]{4}-[0-9]{2}\.[-.0-9A-Za-z]+:[^\s$&*,;|]+$`
	}
	if !regexp.MustCompile(pattern).MatchString(name) {
		check.Invalid(name, "must be an iSCSI name of the type iqn, eui or naa, such as iqn.2001-04.com.example:disk")
	}
}
