package httpapi

import (
	"bytes"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestEnvelopeIsTheLibrarys(t *testing.T) {
	of := schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}
	for _, size := range []int{0, 127, 128, 1 << 20} {
		envelope := runtime.Unknown{Raw: bytes.Repeat([]byte{7}, size)}
		envelope.SetGroupVersionKind(of)
		want, _ := envelope.Marshal()
		if got := envelop(of, envelope.Raw); string(got) != "k8s\x00"+string(want) {
			t.Errorf("around %d bytes: got %.80q, want %.80q after the prefix", size, got, want)
		}
	}
}
