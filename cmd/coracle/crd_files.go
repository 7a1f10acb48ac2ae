package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/jsonyaml"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/plural"
)

const pathsHelp = "A PATH is a file, a folder, or - for standard input."

func needsPaths(command *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("name a file, a folder, or - for standard input; see %s --help", command.CommandPath())
	}
	return nil
}

func crdInstallCommand() *cobra.Command {
	var options crd.InstallOptions
	command := withFactory(&cobra.Command{
		Use: "install PATH...", Short: "Create or update CRDs, and wait until they are served", Args: needsPaths,
		Long: "Create or update CRDs, and wait until they are served. An update that would harm stored objects " +
			"is refused.\n" + pathsHelp,
	}, func(ctx context.Context, r *crdRun, paths []string) error {
		return r.install(ctx, paths, options, r.factory.Install, "")
	})
	command.Flags().BoolVar(&options.CreateOnly, "create-only", false, "leave existing CRDs as they are")
	command.Flags().BoolVar(&options.Force, "force", false, "update even if stored objects lose data or turn invalid")
	command.Flags().BoolVar(&options.Strict, "strict", false,
		"refuse any change that takes something away, even if no object is harmed")
	command.MarkFlagsMutuallyExclusive("create-only", "force", "strict")
	return command
}

func crdCheckCommand() *cobra.Command {
	var options crd.InstallOptions
	command := withFactory(&cobra.Command{
		Use: "check PATH...", Short: "Tell what installing CRDs would do to the stored objects", Args: needsPaths,
		Long: "Tell what installing CRDs would do to the stored objects. It writes nothing, and fails if install would.\n" +
			pathsHelp,
	}, func(ctx context.Context, r *crdRun, paths []string) error {
		return r.install(ctx, paths, options, r.factory.Check, "would be ")
	})
	command.Flags().BoolVar(&options.Strict, "strict", false,
		"fail on any change that takes something away, even if no object is harmed")
	return command
}

type installFunc func(context.Context, []*crd.Definition, crd.InstallOptions) ([]crd.Result, error)

func (r *crdRun) install(
	ctx context.Context, paths []string, options crd.InstallOptions, install installFunc, mood string,
) error {
	documents, err := readManifests(r.command, paths)
	if err != nil {
		return err
	}
	all := len(documents)
	documents = slices.DeleteFunc(documents, func(d manifest.Document) bool { return !d.IsDefinition() })
	if len(documents) == 0 {
		return fmt.Errorf("there is no CRD among the %s", plural.Count(all, "object"))
	} else if others := all - len(documents); others > 0 {
		r.command.PrintErrf("Warning: only CRDs are read; left out %s\n", plural.Count(others, "other object"))
	}
	definitions, err := manifest.Definitions(documents)
	if err != nil {
		return err
	}
	done := 0
	options.Progress = func(crd.Result) {
		done++
		r.progress.show("%d of %s", done, plural.Count(len(definitions), "CRD"))
	}
	r.progress.show("0 of %s", plural.Count(len(definitions), "CRD"))
	results, err := install(ctx, definitions, options)
	if results == nil {
		return err
	}
	outcomes := make([]crdOutcome, len(results))
	for i, result := range results {
		outcomes[i] = crdOutcome{Name: result.Name, Action: string(result.Action), Report: result.Report}
		if apierrors.IsInvalid(result.Err) {
			result.Err = documents[i].Refused(result.Err)
		}
		if result.Err != nil {
			outcomes[i].fail(result.Err)
		}
		if !bool(r.json) && outcomes[i].Action != "failed" {
			outcomes[i].Action = mood + outcomes[i].Action
		}
	}
	return r.report(outcomes)
}

func crdConvertCommand() *cobra.Command {
	var asJSON jsonFlag
	command := &cobra.Command{
		Use: "convert PATH...", Short: "Print manifests with their old CRDs as v1", Args: needsPaths,
		Long: "Print manifests with their v1beta1 CRDs and ThirdPartyResources as v1 CRDs. It needs no server.\n" +
			pathsHelp,
		RunE: func(command *cobra.Command, paths []string) error {
			documents, err := readManifests(command, paths)
			if err != nil {
				return err
			}
			if _, err := manifest.Definitions(documents); err != nil {
				return err
			}
			objects := []map[string]any{}
			for _, document := range documents {
				objects = append(objects, document.Object.Object)
			}
			if asJSON {
				return writeIndented(command.OutOrStdout(), map[string]any{
					"apiVersion": "v1",
					"kind":       "List",
					"items":      objects,
				})
			}
			texts, errs := make([][]byte, len(objects)), make([]error, len(objects))
			for i, object := range objects {
				texts[i], errs[i] = jsonyaml.Marshal(object)
			}
			if err := errors.Join(errs...); err != nil {
				return err
			}
			_, err = command.OutOrStdout().Write(bytes.Join(texts, []byte("---\n")))
			return err
		},
	}
	asJSON.add(command)
	return command
}
