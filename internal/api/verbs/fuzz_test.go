package verbs

import (
	"encoding/base64"
	"math"
	"net/url"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
)

// FuzzPageToken tries each input both as a token and as the content of one.
func FuzzPageToken(f *testing.F) {
	f.Add(pageToken{Revision: 7, Start: "ns/name\x00", Remaining: 3}.String())
	f.Add(pageToken{Revision: math.MaxInt64, Start: "é<\"🛶"}.String())
	for _, content := range []string{
		`{"rv":-1,"start":"a"}`, `{"rv":0,"start":"a"}`, `{"rv":1}`, `{"rv":1e3,"start":"a"}`, `{"rv":9223372036854775808,"start":"a"}`,
		`{"RV":2,"start":"\ud800","left":-5}`, `{"v":"meta.k8s.io/v1","rv":5,"start":"../a"}`, `null`, `[]`, "=", "\n", "\xff",
	} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, token := range []string{input, base64.RawURLEncoding.EncodeToString([]byte(input))} {
			page, err := firstPage(internalversion.ListOptions{Continue: token})
			if err != nil && !apierrors.IsBadRequest(err) {
				t.Fatalf("%q: %v is not a bad request", token, err)
			}
			if err != nil || token == "" {
				continue
			}
			if page.Revision == 0 || page.Start == "" {
				t.Fatalf("%q starts the list again: %+v", token, page)
			}
			written := page.String()
			if again, err := firstPage(internalversion.ListOptions{Continue: written}); err != nil || again != page || url.QueryEscape(written) != written {
				t.Fatalf("%+v became %q, and then %+v (%v)", page, written, again, err)
			}
		}
	})
}
