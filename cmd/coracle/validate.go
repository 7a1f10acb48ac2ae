package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/serverflags"
	"github.com/coracle/coracle/internal/validate"
)

func validateCommand() *cobra.Command {
	var output string
	var config coracle.Config
	command := &cobra.Command{
		Use: "validate PATH...", Short: "Check manifests against their CRDs and policies, with no cluster",
		Long: "Put manifests to a server of their own, and report all that it refuses, with file and line. A PATH " +
			"is a file,\n" +
			"a folder, or - for standard input. The CRDs of custom kinds must be among them. No webhook is called.",
		Example: "  coracle validate config/crd config/samples\n  helm template ./chart --include-crds | coracle validate -",
		RunE: func(command *cobra.Command, paths []string) error {
			switch {
			case len(paths) == 0:
				return errors.New("name the manifests to validate: files, folders, or - for standard input")
			case output != "" && output != "json":
				return fmt.Errorf("there is no output format %q; use json, or leave it out", output)
			}
			documents, unreadable := manifest.Read(paths, command.InOrStdin())
			if len(documents) == 0 && unreadable != nil {
				return unreadable
			}
			verdicts, err := validate.Documents(command.Context(), config, documents)
			if err != nil {
				return err
			}
			return errors.Join(unreadable, printVerdicts(command.OutOrStdout(), verdicts, output == "json"))
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "json, for scripts")
	serverflags.Version(command.Flags(), &config.KubernetesVersion)
	serverflags.Features(command.Flags(), &config)
	return command
}

// finding is a fault or a warning, as -o json shows it.
type finding struct {
	Severity string `json:"severity"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Field    string `json:"field,omitempty"`
	Message  string `json:"message"`
}

// printVerdicts returns an error if any is against its document.
func printVerdicts(out io.Writer, verdicts []validate.Verdict, asJSON bool) error {
	var text strings.Builder
	findings, invalid := []finding{}, 0
	for _, v := range verdicts {
		add := func(severity, prefix string, fault manifest.Fault) {
			findings = append(findings, finding{
				severity, v.File, fault.Line, v.Object.GetKind(), v.Object.GetName(), fault.Field, fault.Message,
			})
			fault.Message = prefix + fault.Message
			text.WriteString(v.Describe(fault) + "\n")
		}
		for _, fault := range v.Faults {
			add("error", "", fault)
		}
		for _, warning := range v.Warnings {
			add("warning", "warning: ", manifest.Fault{Line: v.Line, Message: warning})
		}
		invalid += min(len(v.Faults), 1)
	}
	var err error
	if asJSON {
		err = json.NewEncoder(jsonWriter{out}).Encode(findings)
	} else {
		_, err = fmt.Fprintf(out, "%s%d of %d objects are valid\n", text.String(), len(verdicts)-invalid, len(verdicts))
	}
	if invalid > 0 {
		return errors.Join(err, fmt.Errorf("%d of %d objects are invalid", invalid, len(verdicts)))
	}
	return err
}
