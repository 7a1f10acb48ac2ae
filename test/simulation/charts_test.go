package simulation

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/testbed"
)

func TestHelmWaitsForAChartWithHooksAndTestsIt(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation("image=shop:broken=crash", "image=shop-test:broken=fail", "image=shop-migrate:broken=fail"))
	const chart = "testdata/shop"
	c.helm("install", "shop", chart, "--wait")
	if report := c.helm("test", "shop", "--logs"); !strings.Contains(report, "Succeeded") || !strings.Contains(report, "runs nothing") {
		t.Errorf("helm test printed %s", report)
	}
	c.awaitOutput("2", "{.status.readyReplicas}", "deployment/shop")

	for _, broken := range []string{"server", "migration"} {
		_, err := c.try("helm", "upgrade", "shop", chart, "--set", broken+"=broken", "--rollback-on-failure", "--timeout", patience.String())
		if err == nil || !strings.Contains(err.Error(), "has been rolled back") {
			t.Fatalf("an upgrade with a broken %s gave %v", broken, err)
		}
		c.awaitOutput("shop:1 shop:1", "{.items[*].spec.containers[0].image}", "pods", "-l", "app=shop")
	}
	c.helm("upgrade", "shop", chart, "--set", "test=broken", "--wait")
	if _, err := c.try("helm", "test", "shop"); err == nil || !strings.Contains(err.Error(), "Failed") {
		t.Errorf("a broken test gave %v", err)
	}
	c.helm("uninstall", "shop", "--wait")
	c.awaitOutput("", "{.items[*].metadata.name}", "pods", "-l", "app=shop")
}

func TestHelmWaitsForTheCorpusChart(t *testing.T) {
	t.Parallel()
	chart := filepath.Join(testbed.Folder(t, "CORACLE_CORPUS"), "charts", "cloudnative-pg")
	c := start(t, coracletest.WithSimulation())
	c.helm("install", "operator", chart, "--namespace", "databases", "--create-namespace", "--wait")
	c.awaitOutput("1", "{.items[*].status.readyReplicas}", "deployments", "-n", "databases")
}

func TestDrainEmptiesANodeWithinABudget(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("create", "deployment", "web", "--image=app", "--replicas=3")
	c.kubectl("create", "pdb", "web", "--selector=app=web", "--max-unavailable=1")
	c.kubectl("wait", "pdb/web", "--for=jsonpath={.status.currentHealthy}=3", "--timeout", patience.String())
	c.kubectl("drain", "node-1")
	c.kubectl("wait", "deployment/web", "--for=jsonpath={.status.readyReplicas}=3", "--timeout", patience.String())
	if left := c.kubectl("get", "pods", "-o", "name", "--field-selector=spec.nodeName=node-1"); left != "" {
		t.Errorf("the Node still has %s", left)
	}
}
