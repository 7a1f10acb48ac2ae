package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/serverflags"
)

func verifyCommand() *cobra.Command {
	var archive archiveFlags
	var config coracle.Config
	r := &backupRun{command: &cobra.Command{
		Use: "verify FILE", Short: "Restore a backup into a throwaway server, and compare", Args: oneArchive,
		Long: "Restore an archive into a server in memory, read each object back, and compare it with the saved one.\n" +
			"It needs no cluster, and calls no webhook. The FILE - is standard input.",
		Example: "  coracle backup verify shop.tar.gz",
	}}
	r.command.RunE = func(_ *cobra.Command, args []string) error {
		return r.run(func(ctx context.Context) error {
			snapshot, err := archive.read(ctx, r, args[0])
			if err != nil {
				return err
			}
			return errors.Join(r.verify(ctx, config, snapshot), snapshot.Close())
		})
	}
	r.json.add(r.command)
	archive.add(r.command)
	flags := r.command.Flags()
	serverflags.Version(flags, &config.KubernetesVersion)
	flags.Lookup("kubernetes-version").Usage = "the Kubernetes `version` to restore to (default the nearest to the archive's)"
	serverflags.Features(flags, &config)
	return r.command
}

func (r *backupRun) verify(ctx context.Context, config coracle.Config, snapshot *backup.Snapshot) (err error) {
	r.warnOfArchive(snapshot.Report())
	if config.KubernetesVersion == "" {
		config.KubernetesVersion = nearestRelease(snapshot.Report().KubernetesVersion)
	}
	// The archive's webhooks are never called, and nothing changes the objects between the restore and the comparison.
	config.DisableAdmissionPlugins = append(config.DisableAdmissionPlugins,
		"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook")
	config.KeepGarbage, config.History = true, coracle.NoHistory
	config.SecondaryServiceRange = netip.MustParsePrefix("fd00::/112")
	server, err := coracle.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	outcomes, err := backup.Verify(ctx, server.RESTConfig(), snapshot, backup.VerifyOptions{Progress: r.show})
	printer := r.newOutcomePrinter(false)
	if r.json {
		return printer.print(outcomes, err)
	}
	return errors.Join(err, printer.printVerification(outcomes))
}

// nearestRelease returns the release that a server can stand for and that is closest to one, or "" for the latest.
func nearestRelease(version string) string {
	var minor int
	if _, err := fmt.Sscanf(version, "1.%d", &minor); err != nil {
		return ""
	}
	return fmt.Sprint("1.", min(max(minor, release.Oldest), release.Latest))
}

// printVerification names the objects that failed or have notes, and counts the others.
func (p *outcomePrinter) printVerification(outcomes []backup.Outcome) error {
	p.progress.clear()
	counts, unchecked := map[backup.Action]int{}, map[string]int{}
	for _, outcome := range outcomes {
		counts[outcome.Action]++
		if outcome.Action == backup.Skipped {
			unchecked[strings.Join(outcome.Notes, " ")]++
		} else if outcome.Action == backup.Failed || len(outcome.Notes) > 0 {
			p.outcome(plain, outcome)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unchecked)) {
		objects := plural.Count(unchecked[reason], "object")
		p.out.line(plain, fmt.Sprintf("Did not check %s: %s.", objects, printable.Text(reason)))
	}
	verified, failed := counts[backup.Verified], counts[backup.Failed]
	p.out.line(plain, fmt.Sprintf("%s: %d verified, %d failed, %d not checked.",
		plural.Count(len(outcomes), "object"), verified, failed, len(outcomes)-verified-failed))
	return p.out.flush()
}
