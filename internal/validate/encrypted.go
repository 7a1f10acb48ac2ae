package validate

import (
	"encoding/base64"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/manifest"
)

// ciphertexts tells where an object had values that SOPS has encrypted.
type ciphertexts struct {
	paths []string
	// removed is set if the object had SOPS's own field.
	removed bool
	// onlyData is set if they are all in the data of a Secret or a ConfigMap, on which no other field's verdict depends.
	onlyData bool
}

// replaceCiphertexts removes SOPS's own field, and puts a value of the original type in place of each encrypted one.
func replaceCiphertexts(obj *unstructured.Unstructured) ciphertexts {
	delete(obj.Object, "sops")
	isSecret := obj.GetAPIVersion() == "v1" && obj.GetKind() == "Secret"
	found := ciphertexts{
		removed:  true,
		onlyData: isSecret || (obj.GetAPIVersion() == "v1" && obj.GetKind() == "ConfigMap"),
	}
	manifest.EachValue(obj.Object, func(path string, names []string, value any) {
		if !manifest.IsCiphertext(value) {
			return
		}
		if isSecret && names[0] == "stringData" {
			path = "data" + strings.TrimPrefix(path, "stringData") // where the server has it by the time it validates
		}
		found.paths = append(found.paths, dotted(path))
		found.onlyData = found.onlyData && slices.Contains([]string{"data", "stringData", "binaryData"}, names[0])
	})
	// Some types of Secret must hold JSON.
	const document = "{}"
	for key, value := range obj.Object {
		text := "1" // which is also a quantity and a label's value
		switch {
		case key == "binaryData", isSecret && key == "data":
			text = base64.StdEncoding.EncodeToString([]byte(document))
		case key == "stringData":
			text = document
		case key == "metadata":
			text = "encrypted"
		}
		obj.Object[key] = withPlaceholders(value, text)
	}
	return found
}

// withPlaceholders changes a value in place, and returns it. SOPS writes the original type at a ciphertext's end.
func withPlaceholders(value any, text string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = withPlaceholders(inner, text)
		}
	case []any:
		// A comment in a list becomes an item.
		value = slices.DeleteFunc(value, func(item any) bool { return isCiphertextOf(item, "comment") })
		for i, item := range value {
			value[i] = withPlaceholders(item, text)
		}
		return value
	}
	switch {
	case isCiphertextOf(value, "int"), isCiphertextOf(value, "float"):
		return int64(1)
	case isCiphertextOf(value, "bool"):
		return false
	case manifest.IsCiphertext(value):
		return text
	}
	return value
}

func isCiphertextOf(value any, original string) bool {
	text, _ := value.(string)
	return manifest.IsCiphertext(text) && strings.HasSuffix(text, ",type:"+original+"]")
}

// mayCause tells whether a fault may be due to a placeholder, and not to the manifest.
func (c ciphertexts) mayCause(fault manifest.Fault) bool {
	if c.removed && fault.Field == "sops" {
		return true // the CRD of an operator that decrypts may require it
	}
	// SOPS leaves keys as they are, so a fault with a key stands.
	aboutKey := strings.HasSuffix(fault.Message, " field") || strings.HasPrefix(fault.Message, "Required value")
	if len(c.paths) == 0 || c.onlyData || aboutKey {
		return false
	}
	field := dotted(fault.Field)
	return field == "" || slices.ContainsFunc(c.paths, func(path string) bool {
		return path == field || strings.HasPrefix(path, field+".")
	})
}

// dotted spells a path in one way, whether it had its keys in brackets or not.
func dotted(path string) string { return strings.NewReplacer("[", ".", "]", "").Replace(path) }
