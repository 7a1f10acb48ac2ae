package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/coracle/coracle/crd"
)

type crdRow struct {
	Name           string   `json:"name"`
	Kind           string   `json:"kind"`
	Scope          string   `json:"scope"`
	Served         []string `json:"served"`
	Storage        string   `json:"storage"`
	StoredVersions []string `json:"storedVersions"`
	State          string   `json:"state"`
}

func crdListCommand() *cobra.Command {
	return withFactory(&cobra.Command{Use: "list [NAME...]", Short: "List CRDs, with their versions and their state"},
		func(ctx context.Context, r *crdRun, names []string) error {
			definitions, err := r.named(ctx, names)
			if err != nil {
				return err
			}
			rows := []crdRow{}
			table := [][]string{{"NAME", "KIND", "SCOPE", "SERVED", "STORAGE", "STORED", "STATE"}}
			for _, definition := range definitions {
				row := crdRowOf(definition)
				rows = append(rows, row)
				table = append(table, []string{
					row.Name, row.Kind, row.Scope,
					strings.Join(row.Served, ","), row.Storage, strings.Join(row.StoredVersions, ","), row.State,
				})
			}
			if r.json {
				return writeIndented(r.command.OutOrStdout(), rows)
			}
			return printTable(r.command.OutOrStdout(), table, "")
		})
}

func crdRowOf(definition *crd.Definition) crdRow {
	row := crdRow{
		Name: definition.Name, Kind: definition.Spec.Names.Kind, Scope: string(definition.Spec.Scope),
		Served: []string{}, StoredVersions: definition.Status.StoredVersions, State: "Pending",
	}
	for _, version := range definition.Spec.Versions {
		if version.Served {
			row.Served = append(row.Served, version.Name)
		}
		if version.Storage {
			row.Storage = version.Name
		}
	}
	switch {
	case definition.DeletionTimestamp != nil:
		row.State = "Terminating"
	case apihelpers.IsCRDConditionFalse(definition, apiextensionsv1.NamesAccepted):
		row.State = "NameConflict"
	case apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established):
		row.State = "Established"
	}
	return row
}
