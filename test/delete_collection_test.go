package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle"
)

func TestADeleteCollectionOutlastsItsView(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{CacheBytes: noCache, History: coracle.NoHistory, WatchWindow: time.Second})
	const maps = defaultNamespace + "/configmaps"
	large := strings.Repeat("x", 1_000_000)
	for i := range 160 {
		c.expect(201, "POST", maps, fmt.Sprintf(`{"metadata":{"name":"m%d","labels":{"a":"b"}},"data":{"k":%q}}`, i, large))
	}
	c.expect(201, "POST", maps, "metadata: {name: m5-stays}")
	var deleted answer
	var deleting errgroup.Group
	deleting.Go(func() (err error) {
		deleted, err = c.try("DELETE", maps+"?labelSelector=a", "")
		return err
	})
	// This one comes after the list, so only the later view has it.
	c.awaitGone(maps + "/m0")
	c.expect(201, "POST", maps, "metadata: {name: new, labels: {a: b}}")
	check(t, deleting.Wait())
	equal(t, "the answer", fmt.Sprint(deleted.code, deleted.get("[kind,status]").Raw), `200["Status","Success"]`)
	equal(t, "what is left", c.expect(200, "GET", maps, "").get("items.#.metadata.name").Raw, `["m5-stays","new"]`)
}
