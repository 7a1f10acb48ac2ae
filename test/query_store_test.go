package test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

// indexGadgets starts a server, and waits for the index of three objects.
func (v *vault) indexGadgets() {
	v.restart(v.config())
	v.defineQueryKind("Gadget", "")
	v.createGadgets("default", `a "any":"z`+vaultWord+`"`, `b "any":"x"`, `c "any":"y"`)
	v.declareIndexes("Gadget", ".spec.any")
	v.awaitQueryIndex("Gadget", "v1", ".spec.any")
}

// restartWithGadgets keeps the client's id, which is part of the CRD's group.
func (v *vault) restartWithGadgets(config coracle.Config) {
	id := v.id
	v.restart(config)
	v.id = id
}

// expectGadgetOrder returns the reason for a scan, which is empty if the index has answered.
func (v *vault) expectGadgetOrder() string {
	v.t.Helper()
	q := v.queryOf("Gadget", "v1")
	q.SortBy = ".spec.any"
	got, plan := v.queryNames(q)
	equal(v.t, "the order", got, "b c a")
	return plan.Reason
}

func TestADamagedFieldIndexIsFoundAndBuiltAgain(t *testing.T) {
	onVaults(t, func(t *testing.T, v *vault) {
		v.indexGadgets()
		entries := "field_entries"
		if v.url != "" {
			entries = "coracle_field_entries"
		}
		// The first entry lists b among all namespaces.
		first := " WHERE key = (SELECT key FROM " + entries + " ORDER BY key LIMIT 1)"
		repair := func(fault string) {
			t.Helper()
			v.stop()
			report := must(coracle.CheckStore(t.Context(), v.address(), coracle.CheckOptions{}))(t)
			equal(t, "the faults", strings.Join(report.Faults, "\n"), "the index on .spec.any of gadgets."+v.group()+" "+fault)
			report = must(coracle.RepairStore(t.Context(), v.address(), coracle.RepairOptions{}))(t)
			equal(t, "repaired, with no rebuild", len(report.Repaired) == 1 && len(report.Faults) == 0 && report.OldDatabase == "", true)
			v.restartWithGadgets(v.config())
			v.awaitQueryIndex("Gadget", "v1", ".spec.any")
			equal(t, "the reason for a scan", v.expectGadgetOrder(), "")
			equal(t, "sound", must(coracle.CheckStore(t.Context(), v.address(), coracle.CheckOptions{}))(t).Sound(), true)
		}
		v.stop()
		v.sql("UPDATE " + entries + " SET value = (SELECT value FROM " + entries + " ORDER BY key LIMIT 1 OFFSET 1)" + first)
		v.restartWithGadgets(v.config())
		contains(t, v.expectGadgetOrder(), "run coracle store check")
		repair("has a damaged entry")
		v.stop()
		v.sql("DELETE FROM " + entries + first)
		repair("does not match the objects")
	})
}

func TestACopyOfAStoreBuildsItsIndexes(t *testing.T) {
	onVaults(t, func(t *testing.T, v *vault) {
		v.indexGadgets()
		v.stop()
		copied := filepath.Join(t.TempDir(), "data")
		check(t, coracle.CopyStore(t.Context(), v.address(), copied, nil))
		v.restartWithGadgets(coracle.Config{DataDir: copied})
		v.expectGadgetOrder()
		v.awaitQueryIndex("Gadget", "v1", ".spec.any")
		equal(t, "the reason for a scan", v.expectGadgetOrder(), "")
	})
}

func TestAnEncryptedKindLosesItsIndexAndGetsNoOther(t *testing.T) {
	onVaults(t, func(t *testing.T, v *vault) {
		v.indexGadgets()
		config := v.config(newVaultKey())
		config.EncryptedResources = []string{"gadgets." + v.group()}
		v.restartWithGadgets(config)
		// The indexer takes up Gadgets at its start, and so before this kind.
		v.defineQueryKind("Plain", ".spec.any")
		v.awaitQueryIndex("Plain", "v1", ".spec.any")
		contains(t, v.expectGadgetOrder(), "does not exist", "encrypted")
		if v.files != "" {
			v.expectNothingExposed(v.files)
		}
	})
}
