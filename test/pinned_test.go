package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

func TestANamespaceHasBoundedQuotasAndLimitRanges(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{KeepGarbage: true})
	c.createNamespace("large")
	for _, resource := range []string{"resourcequotas", "limitranges"} {
		many, large := defaultNamespace+"/"+resource, "/api/v1/namespaces/large/"+resource
		for i := range 200 {
			c.expect(201, "POST", many, fmt.Sprintf(`{"metadata":{"name":"n%d"}}`, i))
		}
		contains(t, c.expect(403, "POST", many, "metadata: {name: more}").get("message").Str, "at most 200 "+resource)
		c.expect(200, "PATCH", many+"/n0", "metadata: {labels: {a: b}}", mergePatch)

		heavy := func(name string) string {
			return fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{"a":%q}}}`, name, strings.Repeat("x", 250_000))
		}
		for i := range 12 {
			c.expect(201, "POST", large, heavy(fmt.Sprint("n", i)))
		}
		contains(t, c.expect(403, "POST", large, heavy("more")).get("message").Str, "bytes together")
		c.expect(201, "POST", large, "metadata: {name: small}")
		c.expect(403, "PATCH", large+"/small", heavy("small"), mergePatch)
		c.expect(200, "DELETE", large+"/n0", "")
		c.expect(200, "PATCH", large+"/small", heavy("small"), mergePatch)
	}
}
