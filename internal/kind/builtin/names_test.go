package builtin_test

import (
	"strings"
	"testing"

	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/testbed/seeded"
)

// namesAgree holds each check of a name to the library's, and counts what it accepts.
func namesAgree(t *testing.T, text string, accepted map[string]int) {
	asKey, asValue := map[string]string{text: "a"}, map[string]string{"a": text}
	for name, verdict := range map[string]struct {
		accepts  bool
		problems int
	}{
		"DNS label":        {kind.IsDNSLabel(text), len(validation.IsDNS1123Label(text))},
		"DNS subdomain":    {kind.IsDNSSubdomain(text), len(validation.IsDNS1123Subdomain(text))},
		"qualified name":   {kind.IsQualifiedName(text), len(validation.IsQualifiedName(text))},
		"label's key":      {kind.AreLabels(asKey), len(metav1validation.ValidateLabels(asKey, nil))},
		"label's value":    {kind.AreLabels(asValue), len(metav1validation.ValidateLabels(asValue, nil))},
		"annotation's key": {kind.AreAnnotations(asKey), len(metavalidation.ValidateAnnotations(asKey, nil))},
		"annotation":       {kind.AreAnnotations(asValue), len(metavalidation.ValidateAnnotations(asValue, nil))},
	} {
		if verdict.accepts && verdict.problems > 0 {
			t.Fatalf("%.300q is accepted as a %s, and the library refuses it", text, name)
		}
		if verdict.accepts {
			accepted[name]++
		}
	}
}

func TestAcceptedNamesAreValid(t *testing.T) {
	const cases = 5000
	random, accepted := seeded.Rand(t), map[string]int{}
	for range cases {
		var text string
		for range random.IntN(5) {
			text += oneOf(random, "a", "z", "0", "9", "web", "a-b", "a.b", "A", "Z", "-", "_", ".", "/", "a/b", "\n", "é", "`", "{", ":", "@", "[",
				strings.Repeat("a", 62), strings.Repeat("a.", 125))
		}
		namesAgree(t, text, accepted)
	}
	for extra := range 3 {
		namesAgree(t, strings.Repeat("a", metavalidation.TotalAnnotationSizeLimitB-2+extra), accepted)
	}
	for _, name := range []string{"DNS label", "DNS subdomain", "qualified name", "label's key", "label's value", "annotation's key", "annotation"} {
		if accepted[name] < cases/20 {
			t.Errorf("only %d of %d texts were accepted as a %s", accepted[name], cases, name)
		}
	}
}

func FuzzAcceptedNamesAreValid(f *testing.F) {
	f.Add("example.com/My_name-1")
	f.Add("my-app")
	f.Fuzz(func(t *testing.T, text string) { namesAgree(t, text, map[string]int{}) })
}
