package test

import (
	"fmt"
	"net/netip"
	"sync"
	"testing"

	"github.com/coracle/coracle"
)

const dualStackServices = defaultNamespace + "/services"

func dualStackConfig() coracle.Config {
	return coracle.Config{
		ServiceRange:          netip.MustParsePrefix("10.9.0.0/27"),
		SecondaryServiceRange: netip.MustParsePrefix("fd00::/124"),
	}
}

func dualStackService(name, spec string) string {
	return fmt.Sprintf(`{metadata: {name: %s}, spec: {ports: [{port: 80}], %s}}`, name, spec)
}

func TestConcurrentCreatesAndUpgradesShareTheSecondaryRange(t *testing.T) {
	t.Parallel()
	config := dualStackConfig()
	_, c := ownServer(t, config)
	const room, upgraded, dual = 13, 6, "ipFamilyPolicy: RequireDualStack"
	for i := range upgraded {
		c.expect(201, "POST", dualStackServices, dualStackService(fmt.Sprint("s", i), ""))
	}
	var writing sync.WaitGroup
	for i := range room {
		name := fmt.Sprint("s", i)
		body := fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"ports":[{"port":80}],"ipFamilyPolicy":"RequireDualStack"}}`, name)
		writing.Go(func() {
			// A PUT creates the Services that are not there yet.
			got, err := c.try("PUT", dualStackServices+"/"+name, body)
			if err != nil || got.code >= 300 {
				t.Errorf("%s: %s, %v", name, got, err)
			}
		})
	}
	writing.Wait()
	distinct := map[string]bool{}
	for i := range room {
		addresses := c.expect(200, "GET", fmt.Sprint(dualStackServices, "/s", i), "").get("spec.clusterIPs").Array()
		if len(addresses) != 2 {
			t.Fatalf("s%d has the addresses %v", i, addresses)
		}
		for j, within := range []netip.Prefix{config.ServiceRange, config.SecondaryServiceRange} {
			equal(t, addresses[j].Str+" is in its range", within.Contains(netip.MustParseAddr(addresses[j].Str)), true)
			distinct[addresses[j].Str] = true
		}
	}
	equal(t, "distinct addresses", len(distinct), 2*room)

	contains(t, c.expect(500, "POST", dualStackServices, dualStackService("extra", dual)).get("message").Str,
		"range is full")
	c.expect(201, "POST", dualStackServices, dualStackService("single", ""))
	freed := c.expect(200, "GET", dualStackServices+"/s0", "").get("spec.clusterIPs.1").Str
	c.expect(200, "PATCH", dualStackServices+"/s0", "spec: {ipFamilyPolicy: SingleStack}", mergePatch)
	extra := c.expect(201, "POST", dualStackServices, dualStackService("extra", dual))
	equal(t, "the address that a downgrade freed", extra.get("spec.clusterIPs.1").Str, freed)
}

func TestAnAddressIsTakenInEverySpelling(t *testing.T) {
	t.Parallel()
	config := dualStackConfig()
	config.KubernetesVersion = "1.34"
	_, c := ownServer(t, config)
	const irregular = `ipFamilyPolicy: RequireDualStack, clusterIP: 10.9.0.09, clusterIPs: [10.9.0.09, "FD00:0::9"]`
	c.expect(201, "POST", dualStackServices, dualStackService("first", irregular))
	for _, address := range []string{"10.9.0.9", "::ffff:10.9.0.9", "fd00::9"} {
		refusal := c.expect(422, "POST", dualStackServices,
			dualStackService("second", fmt.Sprintf("clusterIP: %q", address)))
		contains(t, refusal.get("message").Str, "provided IP is already allocated")
	}
}

func TestADualStackServiceOutlivesItsSecondRange(t *testing.T) {
	t.Parallel()
	config := dualStackConfig()
	config.DataDir = t.TempDir()
	first, c := ownServer(t, config)
	created := c.expect(201, "POST", dualStackServices, dualStackService("s", "ipFamilyPolicy: RequireDualStack"))
	check(t, first.Close())

	config.SecondaryServiceRange = netip.Prefix{}
	_, c = ownServer(t, config)
	labelled := c.expect(200, "PATCH", dualStackServices+"/s", "metadata: {labels: {a: b}}", mergePatch)
	equal(t, "the spec", labelled.get("spec").Raw, created.get("spec").Raw)
	single := c.expect(200, "PATCH", dualStackServices+"/s", "spec: {ipFamilyPolicy: SingleStack}", mergePatch)
	equal(t, "the families", single.get("spec.ipFamilies").Raw, `["IPv4"]`)
}
