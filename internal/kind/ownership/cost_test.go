package ownership_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// allocatedByAnApply has one manager own many labels and others one each. The last of those then gives its label up.
func allocatedByAnApply(t *testing.T, others int) uint64 {
	const many = 5000
	entry := func(manager string, fields []string) string {
		return fmt.Sprintf(`{"manager":%q,"operation":"Apply","apiVersion":"VERSION","fieldsType":"FieldsV1",`+
			`"fieldsV1":{"f:metadata":{"f:labels":{%s}}}}`, manager, strings.Join(fields, ","))
	}
	var labels, fields []string
	for i := range many + others {
		labels, fields = append(labels, fmt.Sprintf(`"l%05d":""`, i)), append(fields, fmt.Sprintf(`"f:l%05d":{}`, i))
	}
	entries := []string{entry("first", fields[:many])}
	for i := range others - 1 {
		entries = append(entries, entry(fmt.Sprint("m", i), fields[many+i:][:1]))
	}
	entries = append(entries, entry("one", fields[len(fields)-1:]))
	live := fmt.Sprintf(`{"apiVersion":"VERSION","kind":"Pod","metadata":{"name":"a","uid":"u","labels":{%s},"managedFields":[%s]}}`,
		strings.Join(labels, ","), strings.Join(entries, ","))
	endpoint := podEndpoints(t)[0]
	w, ok := writeOf(endpoint, live, `{"apiVersion":"VERSION","kind":"Pod","metadata":{"name":"a"}}`, true)
	if !ok {
		t.Fatal("the documents do not decode")
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, took := endpoint.Shortcut.Apply(w.Live, w.Wanted, w.Manager, w.Force)
	runtime.ReadMemStats(&after)
	if !took || len(result.GetLabels()) != len(labels)-1 {
		t.Fatalf("with %d other managers, the shortcut has declined, or has not removed one label", others)
	}
	return after.TotalAlloc - before.TotalAlloc
}

func TestAnApplyDoesNotCopyTheFieldsForEachManager(t *testing.T) {
	if few, many := allocatedByAnApply(t, 2), allocatedByAnApply(t, 250); many > 3*few {
		t.Errorf("an apply allocates %d bytes among 250 managers, and %d among two", many, few)
	}
}
