package custom

import (
	"math"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiserver/pkg/cel/common"
	celopenapi "k8s.io/apiserver/pkg/cel/openapi"
	openapispec "k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// screen is a fast path that accepts a value that fits an OpenAPI schema, as nearly all do. A value that
// it does not pass goes to the library, whose verdict and wording are the ones that count.
type screen struct {
	schema *openapispec.Schema
	// parts is built for the nodes that objects reach, which in a large schema are few.
	parts func() screenParts
}

type screenParts struct {
	// plain is set if the node has only the keywords that the screen knows.
	plain             bool
	pattern           *regexp.Regexp
	properties        map[string]*screen
	items, additional *screen
}

func newScreen(schema *openapispec.Schema) *screen {
	return &screen{schema: schema, parts: sync.OnceValue(func() screenParts { return partsOf(schema) })}
}

func partsOf(s *openapispec.Schema) (p screenParts) {
	p.plain = len(s.Type) == 1 &&
		len(s.AllOf)+len(s.AnyOf)+len(s.OneOf)+len(s.PatternProperties)+len(s.Dependencies) == 0 &&
		s.Not == nil && s.MultipleOf == nil && !s.UniqueItems && s.AdditionalItems == nil &&
		(s.Items == nil || s.Items.Schema != nil) && (s.AdditionalProperties == nil || s.AdditionalProperties.Allows) &&
		(s.Format == "" || (s.Type[0] == "integer" && (s.Format == "int32" || s.Format == "int64"))) &&
		(len(s.Enum) == 0 || s.Type[0] == "string")
	if s.Pattern != "" {
		var err error
		p.pattern, err = regexp.Compile(s.Pattern)
		p.plain = p.plain && err == nil
	}
	p.properties = make(map[string]*screen, len(s.Properties))
	for name, property := range s.Properties {
		p.properties[name] = newScreen(&property)
	}
	if s.Items != nil && s.Items.Schema != nil {
		p.items = newScreen(s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		p.additional = newScreen(s.AdditionalProperties.Schema)
	}
	return p
}

// passes is true of any value for a nil screen.
func (s *screen) passes(value any) bool {
	if s == nil {
		return true
	}
	if parts := s.parts(); parts.plain {
		switch value := value.(type) {
		case map[string]any:
			return s.schema.Type[0] == "object" && s.passesObject(parts, value)
		case []any:
			return s.schema.Type[0] == "array" && within(len(value), s.schema.MinItems, s.schema.MaxItems) &&
				!slices.ContainsFunc(value, func(item any) bool { return !parts.items.passes(item) })
		case string:
			return s.schema.Type[0] == "string" && s.passesString(parts, value)
		case bool:
			return s.schema.Type[0] == "boolean"
		case int64:
			if s.schema.Type[0] == "integer" && s.isClearlyInRange(value) {
				return true
			}
		}
	}
	return (&cappedValidator{schema: s.schema}).Validate(value).IsValid()
}

func (s *screen) passesObject(parts screenParts, members map[string]any) bool {
	for _, name := range s.schema.Required {
		if _, has := members[name]; !has {
			return false
		}
	}
	for name, member := range members {
		property := parts.properties[name]
		if property == nil {
			property = parts.additional
		}
		if !property.passes(member) {
			return false
		}
	}
	return within(len(members), s.schema.MinProperties, s.schema.MaxProperties)
}

func (s *screen) passesString(parts screenParts, text string) bool {
	schema := s.schema
	return ((schema.MinLength == nil && schema.MaxLength == nil) ||
		within(utf8.RuneCountInString(text), schema.MinLength, schema.MaxLength)) &&
		(len(schema.Enum) == 0 || slices.ContainsFunc(schema.Enum, func(allowed any) bool {
			return allowed == any(text)
		})) &&
		(parts.pattern == nil || parts.pattern.MatchString(text))
}

// isClearlyInRange leaves large numbers and odd bounds, where rounding could matter, to the library.
func (s *screen) isClearlyInRange(number int64) bool {
	small := func(f float64) bool { return f == math.Trunc(f) && math.Abs(f) <= math.MaxInt32 }
	value, low, high := float64(number), s.schema.Minimum, s.schema.Maximum
	return small(value) &&
		(low == nil || (small(*low) && (value > *low || (value == *low && !s.schema.ExclusiveMinimum)))) &&
		(high == nil || (small(*high) && (value < *high || (value == *high && !s.schema.ExclusiveMaximum))))
}

func within(count int, low, high *int64) bool {
	return (low == nil || int64(count) >= *low) && (high == nil || int64(count) <= *high)
}

// screenedValidator is the library's validation behind a screen. It implements schemavalidation.SchemaValidator.
type screenedValidator struct {
	schema *openapispec.Schema
	// screen is nil if the fast paths are off.
	screen *screen
}

func newScreenedValidator(env Environment, props *apiextensions.JSONSchemaProps) (screenedValidator, error) {
	_, schema, err := schemavalidation.NewSchemaValidator(props)
	if env.DisableFastPaths {
		return screenedValidator{schema: schema}, err
	}
	return screenedValidator{schema: schema, screen: newScreen(schema)}, err
}

func (s screenedValidator) Validate(value any, _ ...schemavalidation.ValidationOption) *validate.Result {
	if s.screen != nil && s.screen.passes(value) {
		return &validate.Result{}
	}
	return (&cappedValidator{schema: s.schema}).Validate(value)
}

func (s screenedValidator) ValidateUpdate(value, old any, options ...schemavalidation.ValidationOption) *validate.Result {
	if s.screen != nil && s.screen.passes(value) {
		return &validate.Result{}
	}
	wanted := schemavalidation.NewValidationOptions(options...)
	change := wanted.CorrelatedObject
	if wanted.Ratcheting && change == nil {
		change = common.NewCorrelatedObject(value, old, &celopenapi.Schema{Schema: s.schema})
	}
	return (&cappedValidator{schema: s.schema, change: change}).Validate(value)
}
