package manifest

import (
	"errors"
	"strings"
)

// IsEncrypted tells whether SOPS has encrypted values of the object.
func (d Document) IsEncrypted() bool { return isEncrypted(d.Object.Object) }

// DecryptAdvice is what to tell someone who applies a document that IsEncrypted.
const DecryptAdvice = "it is encrypted with SOPS; pipe in the output of sops --decrypt"

// CheckDecrypted refuses an encrypted object of a built-in kind.
// An operator that decrypts has a kind of its own, whose schema has SOPS's field.
func (d Document) CheckDecrypted() error {
	group := d.Object.GroupVersionKind().Group
	mayBeCustom := strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
	if d.IsEncrypted() && !mayBeCustom {
		return d.Refused(errors.New(DecryptAdvice))
	}
	return nil
}

func isEncrypted(fields map[string]any) bool {
	sops, _ := fields["sops"].(map[string]any)
	return IsCiphertext(sops["mac"])
}

// IsCiphertext tells whether a value is one that SOPS has encrypted.
func IsCiphertext(value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, "ENC[") && strings.HasSuffix(text, "]")
}
