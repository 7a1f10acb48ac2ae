package expression

import (
	"regexp"
	"strings"
	"sync"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// CEL charges a fixed cost for work on a quantity, although 1e999999999 is written out in full to be compared.
// An expression therefore fails on a quantity with an exponent of 1000 or more, or with more than 256 digits.
// It fails, and does not just find it to be no quantity, because a rule may let such strings pass.
const (
	hugeQuantity = `^[-+]?([0-9.]{257}|[0-9.]*[eE][-+]?0*[1-9][0-9]{3,}$)`
	// isQuantity only parses, which is cheap for a short number with a positive exponent.
	// A commit hash can look like one.
	cheapToParse    = `^[-+]?[0-9]{1,18}[eE][+]?[0-9]{1,9}$`
	quantityRefusal = "a quantity may have 256 digits and an exponent of 999 at most"
)

// quantityPatterns are compiled on first use, to keep them out of the start of the process.
type quantityPatterns struct{ huge, cheap *regexp.Regexp }

func newQuantityPatterns() quantityPatterns {
	return quantityPatterns{huge: regexp.MustCompile(hugeQuantity), cheap: regexp.MustCompile(cheapToParse)}
}

// boundedQuantities replaces the two functions that parse quantities.
func boundedQuantities() environment.VersionedOptions {
	patterns := sync.OnceValue(newQuantityPatterns)
	toQuantity := func(arg ref.Val) ref.Val {
		text, _ := arg.Value().(string)
		if patterns().huge.MatchString(text) {
			return types.NewErr(quantityRefusal)
		}
		quantity, err := resource.ParseQuantity(text)
		if err != nil {
			return types.WrapErr(err)
		}
		return apiservercel.Quantity{Quantity: &quantity}
	}
	isQuantity := func(arg ref.Val) ref.Val {
		text, _ := arg.Value().(string)
		if patterns().huge.MatchString(text) && !patterns().cheap.MatchString(text) {
			return types.NewErr(quantityRefusal)
		}
		_, err := resource.ParseQuantity(text)
		return types.Bool(err == nil)
	}
	// An overload with the identifier and the signature of an earlier one takes its place.
	text := []*celgo.Type{celgo.StringType}
	return environment.VersionedOptions{IntroducedVersion: version.MajorMinor(1, 0), EnvOptions: []celgo.EnvOption{
		celgo.Function("quantity",
			celgo.Overload("string_to_quantity", text, apiservercel.QuantityType, celgo.UnaryBinding(toQuantity))),
		celgo.Function("isQuantity",
			celgo.Overload("is_quantity_string", text, celgo.BoolType, celgo.UnaryBinding(isQuantity))),
	}}
}

// ParsesQuantities reports whether an expression may call quantity or isQuantity.
func ParsesQuantities(text string) bool {
	return strings.Contains(text, "quantity") || strings.Contains(text, "isQuantity")
}

// HasHugeQuantity reports whether decoded JSON has a key or a string that expressions refuse as a quantity.
func HasHugeQuantity(value any) bool { return newQuantityPatterns().foundIn(value) }

func (p quantityPatterns) foundIn(value any) bool {
	switch value := value.(type) {
	case string:
		return p.huge.MatchString(value)
	case map[string]any:
		for key, member := range value {
			if p.foundIn(key) || p.foundIn(member) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if p.foundIn(item) {
				return true
			}
		}
	}
	return false
}

// celTokens finds CEL's comments, strings, names and parentheses.
const celTokens = `//[^\n]*` +
	`|[bB]?[rR](?s:""".*?"""|'''.*?''')|[bB]?[rR](?:"[^"\n]*"|'[^'\n]*')` +
	`|(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?''')|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'` +
	`|\w+|[()]`

// GuardQuantities rewrites a valid expression for an environment that cannot be given boundedQuantities.
// The argument of each call that parses a quantity is checked first, and a failed map lookup raises the error.
func GuardQuantities(text string) string {
	if !ParsesQuantities(text) {
		return text
	}
	const fail = ` ? {'': ''}['` + quantityRefusal + `'] : q)[0]`
	guards := map[string]string{
		"quantity":   `].map(q, q.matches('` + hugeQuantity + `')` + fail,
		"isQuantity": `].map(q, q.matches('` + hugeQuantity + `') && !q.matches('` + cheapToParse + `')` + fail,
	}
	var out strings.Builder
	// open has, for each parenthesis that is open, what goes before its closing one.
	var open []string
	previous, copied := "", 0
	for _, at := range regexp.MustCompile(celTokens).FindAllStringIndex(text, -1) {
		token := text[at[0]:at[1]]
		between := strings.TrimSpace(text[copied:at[0]])
		out.WriteString(text[copied:at[0]])
		copied = at[1]
		if between != "" {
			previous = ""
		}
		if token == ")" && len(open) > 0 {
			out.WriteString(open[len(open)-1])
			open = open[:len(open)-1]
		}
		out.WriteString(token)
		if token == "(" {
			open = append(open, guards[previous])
			if guards[previous] != "" {
				out.WriteString("[")
			}
		}
		if !strings.HasPrefix(token, "//") {
			previous = token
		}
	}
	return out.String() + text[copied:]
}
