package plainyaml

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/testbed/seeded"
)

const sample = `# A Pod.
---
kind: Pod
metadata:
  name: web # a comment
  labels: {app: shop, "tier": 'a b', list: [1, -2, {}]}

spec:
  containers:
  - name: web
    image: example.com/web:1.4.2
    args: ["--listen", --port, ':80']
    limits:
      memory: 64Mi
  -   script: |
        echo a: b

          # no comment
      other: |-
        x
  empty:
  nested:
    - - true
      - null
    -
      at: 10.0.0.1
    -
    - 0
`

// agrees holds Decode to the library's result, and reports whether it took the data.
func agrees(t *testing.T, data []byte) bool {
	fields, ok := Decode(data)
	if !ok {
		return false
	}
	got, _ := json.Marshal(fields)
	if want, err := yaml.YAMLToJSONStrict(data); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%q:\ngot %s\nthe library has %s, %v", data, got, want, err)
	}
	return true
}

func word(random *rand.Rand) string {
	words := []string{
		"a", "b", "a b", "a:b", "a#b", "1", "-7", "010", "0x1F", "0b1", "0o7", "1_0", "1e3", "1.5", "1.2.3", "1:30", "5s", ".inf", "-.inf", "+1", "-0",
		"9223372036854775808", "2001-01-01", "2001-01-01T00:00:00Z", "true", "True", "y", "No", "off", "null", "~", "<<", "=", "-", "--a", "-a", "---", "...",
		":", ": ", " #", "#", ",", "[", "]", "{", "}", "?", "|", ">", "&a ", "*a", "!", "%", `"`, "'", `\`, " ", "  ", "\n", "\n ", "- ", "\t", "\r", "é", "",
	}
	return words[random.IntN(len(words))]
}

func randomValue(random *rand.Rand, depth int) any {
	switch pick := random.IntN(6); {
	case depth == 0 || (depth < 4 && pick == 0):
		fields := map[string]any{}
		for range 1 + random.IntN(3) {
			fields[string(rune('a'+random.IntN(5)))] = randomValue(random, depth+1)
		}
		return fields
	case depth < 4 && pick == 1:
		return []any{randomValue(random, depth+1), randomValue(random, depth+1)}[random.IntN(3):]
	case pick == 2:
		return random.IntN(5) - 2
	case pick == 3:
		return "a" + word(random) + word(random)
	}
	return word(random)
}

func TestSameAsTheLibrary(t *testing.T) {
	if !agrees(t, []byte(sample)) {
		t.Fatal("the sample was left to the library")
	}
	const cases = 10_000
	random, taken := seeded.Rand(t), 0
	for i := range cases {
		data := []byte(sample)
		if i%2 == 0 {
			data, _ = yaml.Marshal(randomValue(random, 0))
		}
		for range random.IntN(2) + i%2 {
			at := random.IntN(len(data) + 1)
			data = slices.Concat(data[:at], []byte(word(random)), data[min(at+random.IntN(4), len(data)):])
		}
		if agrees(t, data) {
			taken++
		}
	}
	if taken < cases/5 {
		t.Errorf("only %d of %d documents were plain", taken, cases)
	}
}

func FuzzSameAsTheLibrary(f *testing.F) {
	for _, seed := range []string{sample, "a: 1\na: 2\n", "a: b\n  c\n", "a:\n- b: |\n   c\n  d: [e]\n", "a: 'b''c'"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { agrees(t, data) })
}
