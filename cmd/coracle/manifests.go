package main

import (
	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/printable"
)

// readManifests warns of what it skips, of objects that are defined twice, and of what had to change in old CRDs.
func readManifests(command *cobra.Command, paths []string) ([]manifest.Document, error) {
	set := manifest.Load(paths, manifest.Options{Stdin: command.InOrStdin()})
	if err := set.Err(); err != nil {
		return nil, err
	}
	for _, warning := range set.Warnings() {
		command.PrintErrln("Warning:", printable.Text(warning))
	}
	for _, document := range set.Documents {
		for _, note := range document.Notes {
			command.PrintErrf("Warning: %s: %s\n", document, note)
		}
	}
	return set.Documents, nil
}
