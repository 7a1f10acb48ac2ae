package manifest_test

import (
	"strings"
	"testing"

	"github.com/coracle/coracle/internal/manifest"
)

func TestAliasesAreBoundedForAWholeFile(t *testing.T) {
	// Each document gains 10 MB.
	document := second + "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 100) + "]\n---\n"
	documents, err := manifest.Parse("f.yaml", []byte(strings.Repeat(document, 4)))
	if len(documents) != 3 || err == nil || !strings.Contains(err.Error(), "document 4: yaml: document contains excessive aliasing") {
		t.Errorf("got %d documents, and %v", len(documents), err)
	}
}

func TestAFileOfErrorsIsGivenUp(t *testing.T) {
	_, err := manifest.Parse("f.yaml", []byte(strings.Repeat("a: [\n---\n", 1000)))
	if err == nil || strings.Count(err.Error(), "\n") != 100 || !strings.HasSuffix(err.Error(), "the rest of the file was not read") {
		t.Errorf("got %v", err)
	}
}
