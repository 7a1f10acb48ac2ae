package typeschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// option is one entry of a crd tag, or a tag of its own that holds free text.
type option struct{ key, value string }

// parseTag differs from reflect.StructTag in that a key can repeat, and a broken tag is an error and not an absent one.
func parseTag(tag reflect.StructTag) ([]option, error) {
	var options []option
	for rest := strings.TrimSpace(string(tag)); rest != ""; {
		key, after, _ := strings.Cut(rest, ":")
		quoted, err := strconv.QuotedPrefix(after)
		if err != nil || strings.ContainsAny(key, ` ",`) {
			return nil, fmt.Errorf(`cannot read the tag from %s; write key:"value", with each backslash doubled`, rest)
		}
		value, _ := strconv.Unquote(quoted)
		switch key {
		case "description", "pattern", "default", "rule", "message":
			options = append(options, option{key, value})
		case "crd":
			for entry := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' }) {
				name, argument, _ := strings.Cut(strings.TrimSpace(entry), "=")
				options = append(options, option{name, argument})
			}
		}
		rest = strings.TrimSpace(after[len(quoted):])
	}
	return options, nil
}

func (o option) noValue() error {
	if o.value != "" {
		return errors.New("takes no value")
	}
	return nil
}

func (o option) apply(s *props) error {
	if key, inner := strings.CutPrefix(o.key, "items."); inner {
		switch {
		case s.Items != nil:
			return option{key, o.value}.apply(s.Items.Schema)
		case s.AdditionalProperties != nil:
			return option{key, o.value}.apply(s.AdditionalProperties.Schema)
		}
		return errors.New("is for a list or a map")
	}
	switch o.key {
	case "description":
		s.Description = o.value
	case "format":
		s.Format = o.value
	case "pattern":
		s.Pattern = o.value
		_, err := regexp.Compile(o.value)
		return errors.Join(err, only(s, "string"))
	case "default":
		value, err := literal(s, o.value)
		s.Default = &value
		return err
	case "enum":
		for text := range strings.SplitSeq(o.value, "|") {
			value, err := literal(s, text)
			s.Enum = append(s.Enum, value)
			if err != nil {
				return err
			}
		}
	case "rule":
		s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{Rule: o.value})
	case "message":
		if len(s.XValidations) == 0 {
			return errors.New("must follow its rule")
		}
		s.XValidations[len(s.XValidations)-1].Message = o.value
	case "listType":
		s.XListType = &o.value
		if o.value != "map" {
			s.XListMapKeys = nil
		}
		return errors.Join(only(s, "array"), o.oneOf("atomic", "set", "map"))
	case "listMapKeys":
		return o.setListKeys(s)
	case "mapType":
		s.XMapType = &o.value
		return errors.Join(only(s, "object"), o.oneOf("atomic", "granular"))
	default:
		return o.applyFlag(s)
	}
	return nil
}

func (o option) applyFlag(s *props) error {
	switch o.key {
	case "nullable":
		s.Nullable = true
	case "immutable":
		s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{
			Rule:    "self == oldSelf",
			Message: "cannot be changed",
		})
	case "preserveUnknownFields":
		s.XPreserveUnknownFields = new(true)
	case "embeddedResource":
		s.XEmbeddedResource = true
		return errors.Join(only(s, "object"), o.noValue())
	default:
		return o.applyBound(s)
	}
	return o.noValue()
}

func (o option) applyBound(s *props) error {
	switch o.key {
	case "min", "exclusiveMin":
		s.ExclusiveMinimum = o.key != "min"
		return o.setNumber(&s.Minimum, s)
	case "max", "exclusiveMax":
		s.ExclusiveMaximum = o.key != "max"
		return o.setNumber(&s.Maximum, s)
	case "multipleOf":
		return o.setNumber(&s.MultipleOf, s)
	case "minLength":
		return o.setCount(&s.MinLength, s, "string")
	case "maxLength":
		return o.setCount(&s.MaxLength, s, "string")
	case "minItems":
		return o.setCount(&s.MinItems, s, "array")
	case "maxItems":
		return o.setCount(&s.MaxItems, s, "array")
	case "minProperties":
		return o.setCount(&s.MinProperties, s, "object")
	case "maxProperties":
		return o.setCount(&s.MaxProperties, s, "object")
	}
	return errors.New("there is no such option here; see the documentation of package crd")
}

func (o option) setNumber(bound **float64, s *props) error {
	number, err := strconv.ParseFloat(o.value, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return fmt.Errorf("%q is not a number", o.value)
	}
	*bound = &number
	return only(s, "integer", "number")
}

func (o option) setCount(bound **int64, s *props, of string) error {
	count, err := strconv.ParseInt(o.value, 10, 64)
	if err != nil || count < 0 {
		return fmt.Errorf("%q is not a count", o.value)
	}
	*bound = &count
	return only(s, of)
}

func (o option) setListKeys(s *props) error {
	if err := only(s, "array"); err != nil {
		return err
	}
	s.XListType, s.XListMapKeys = new("map"), strings.Split(o.value, "|")
	if key := absentKey(s.Items.Schema, s.XListMapKeys); key != "" || o.value == "" {
		return fmt.Errorf("%q must be a field of the items that is required or has a default", key)
	}
	return nil
}

// absentKey returns a key that an item could be without.
func absentKey(item *props, keys []string) string {
	for _, key := range keys {
		if item.Properties[key].Default == nil && !slices.Contains(item.Required, key) {
			return key
		}
	}
	return ""
}

func (o option) oneOf(values ...string) error {
	if !slices.Contains(values, o.value) {
		return fmt.Errorf("must be one of %s, not %q", strings.Join(values, ", "), o.value)
	}
	return nil
}

func only(s *props, types ...string) error {
	if slices.Contains(types, s.Type) || s.XIntOrString && (types[0] == "string" || types[0] == "integer") {
		return nil
	}
	return fmt.Errorf("is for the type %s, and this is %q", strings.Join(types, " or "), s.Type)
}

// literal reads a string as it stands, and any other value as JSON.
func literal(s *props, text string) (apiextensionsv1.JSON, error) {
	var target any = new(any)
	switch s.Type {
	case "integer":
		target = new(int64)
	case "number":
		target = new(float64)
	case "boolean":
		target = new(bool)
	case "array":
		target = new([]any)
	case "object":
		target = new(map[string]any)
	}
	if s.Type == "string" || s.XIntOrString && json.Unmarshal([]byte(text), new(int64)) != nil {
		raw, err := json.Marshal(text)
		return apiextensionsv1.JSON{Raw: raw}, err
	}
	if json.Unmarshal([]byte(text), target) != nil {
		return apiextensionsv1.JSON{}, fmt.Errorf("%q is not JSON for a value of type %q", text, s.Type)
	}
	return apiextensionsv1.JSON{Raw: []byte(text)}, nil
}
