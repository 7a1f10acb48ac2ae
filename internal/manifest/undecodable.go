package manifest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
)

// undecodable finds the values for which a server could not decode an object. Its message names a field without the
// indexes and keys that lead to the value, or names no field at all.
func undecodable(object map[string]any, message string) []Fault {
	var check func(names []string, value any) string
	wrongType := regexp.MustCompile(`cannot unmarshal (\w+)( \S+)? into Go struct field (\w*)\.(\S+) of type (\S+)`)
	switch match := wrongType.FindStringSubmatch(message); {
	case match != nil:
		check = newMismatch(match[1], match[2], match[3], match[4], match[5]).check
	case strings.Contains(message, "quantities must match"), strings.Contains(message, "quantity's suffix"):
		check = checkQuantity
	case strings.Contains(message, "illegal base64 data"):
		check = func(names []string, value any) string { return checkBase64(object["kind"] == "Secret", names, value) }
	default:
		return nil
	}
	var faults []Fault
	EachValue(object, func(path string, names []string, value any) {
		if problem := check(names, value); problem != "" {
			faults = append(faults, Fault{Field: path, Message: problem})
		}
	})
	// The items of a list, or the entries of a map, have the field's own name in the message.
	return slices.DeleteFunc(slices.Clone(faults), func(outer Fault) bool {
		return slices.ContainsFunc(faults[:min(len(faults), maxUnreadable)], func(inner Fault) bool {
			rest, below := cutStep(inner.Field, outer.Field)
			return below && rest != ""
		})
	})
}

// EachValue visits every value of an object, with its path, and with the keys in that path.
func EachValue(object map[string]any, visit func(path string, names []string, value any)) {
	var walk func(path string, names []string, value any)
	walk = func(path string, names []string, value any) {
		if path != "" {
			visit(path[1:], names, value)
		}
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(path+"."+key, append(slices.Clip(names), key), value[key])
			}
		case []any:
			for i, item := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), names, item)
			}
		}
	}
	walk("", nil, object)
}

// mismatch is what a message of the JSON decoder says of a value of the wrong type.
type mismatch struct {
	// found is the decoder's word for the value's type. literal is the number, if that is one out of range.
	found, literal string
	names          []string
	wanted         string
}

func newMismatch(found, literal, structure, path, goType string) mismatch {
	// The path has the names of embedded structs, which JSON has not.
	names := slices.DeleteFunc(strings.Split(path, "."), func(name string) bool {
		return name == "" || unicode.IsUpper(rune(name[0]))
	})
	if structure == "ObjectMeta" && !slices.Contains(names, "metadata") {
		names = append([]string{"metadata"}, names...) // a custom object's metadata is decoded apart
	}
	m := mismatch{found: found, literal: strings.TrimSpace(literal), names: names}
	switch {
	case strings.HasPrefix(goType, "[]") && goType != "[]uint8":
		m.wanted = "a list"
	case goType == "bool":
		m.wanted = "true or false"
	case strings.HasPrefix(goType, "int"):
		m.wanted = "a whole number that fits " + goType
	case goType == "string", goType == "[]uint8":
		m.wanted = "a string"
	case strings.HasPrefix(goType, "map["):
		m.wanted = "a map"
	default:
		m.wanted = "of type " + goType
	}
	return m
}

func (m mismatch) check(names []string, value any) string {
	// One further name is the key in a map of scalars, such as the labels.
	inMap := len(names) == len(m.names)+1 && m.wanted == "a string"
	if (len(names) != len(m.names) && !inMap) || !slices.Equal(names[:len(m.names)], m.names) {
		return ""
	}
	var found, described string
	switch value := value.(type) {
	case int64, float64:
		found, described = "number", fmt.Sprint("the number ", value)
	case bool:
		found, described = "bool", fmt.Sprint("the boolean ", value)
	case string:
		found, described = "string", "a string"
	case []any:
		found, described = "array", "a list"
	case map[string]any:
		found, described = "object", "a map"
	}
	needsQuotes := m.wanted == "a string" && (found == "number" || found == "bool")
	switch {
	case needsQuotes && (m.found == "number" || m.found == "bool"):
		return fmt.Sprintf("must be a string, not %s; put it in quotes", described)
	case found != m.found, m.literal != "" && !sameNumber(m.literal, value):
		return ""
	}
	return fmt.Sprintf("must be %s, not %s", m.wanted, described)
}

func sameNumber(literal string, value any) bool {
	number, err := strconv.ParseFloat(literal, 64)
	whole, isWhole := value.(int64)
	return err == nil && (value == number || (isWhole && float64(whole) == number))
}

func checkQuantity(names []string, value any) string {
	text, isText := value.(string)
	holders := []string{"limits", "requests", "hard", "capacity", "overhead", "default", "defaultRequest", "min", "max"}
	inHolder := len(names) > 1 && slices.Contains(holders, names[len(names)-2])
	if !isText || (!inHolder && names[len(names)-1] != "sizeLimit") {
		return ""
	}
	// ParseQuantity takes long over a huge exponent, which is no mistake of form.
	if regexp.MustCompile(`^[-+]?[\d.]+[eE][-+]?\d+$`).MatchString(text) {
		return ""
	}
	if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err == nil {
		return ""
	}
	return fmt.Sprintf("Invalid value: %q: must be a quantity, such as 500m, 2 or 1Gi", text)
}

// checkBase64 does not quote the value, which may be a secret.
func checkBase64(isSecret bool, names []string, value any) string {
	text, isText := value.(string)
	isData := isSecret && names[0] == "data"
	if !isText || (!isData && names[0] != "binaryData" && names[len(names)-1] != "caBundle") {
		return ""
	}
	if _, err := base64.StdEncoding.DecodeString(text); err == nil {
		return ""
	}
	if isData {
		return "must be base64; plain text belongs in stringData"
	}
	return "must be base64"
}
