package main

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/moment"
)

// pastRun is a run of history or undo.
type pastRun struct {
	command *cobra.Command
	client  *history.Client
	// ref is what the arguments name: one object, a type, or else only the namespace, which is empty for all.
	ref history.Ref

	json                               jsonFlag
	showSecrets, allNamespaces, status bool
	since, until                       moment.Moment
	by                                 string
}

// withPast gives a command the flags to reach a server and to select changes, and finds what its arguments name.
func withPast(command *cobra.Command, run func(ctx context.Context, r *pastRun) error) *cobra.Command {
	r := &pastRun{command: command}
	var connection connectionFlags
	connection.add(command)
	r.json.add(command)
	flags := command.Flags()
	flags.StringVarP(&connection.overrides.Context.Namespace, "namespace", "n", "",
		"the `namespace`, in place of the context's")
	flags.BoolVarP(&r.allNamespaces, "all-namespaces", "A", false, "select all namespaces, and the cluster-scoped objects")
	flags.Var(&r.since, "since", "select the changes after T: a revision, an age such as 10m or 2d, or a time")
	flags.Var(&r.until, "until", "select the changes up to T")
	flags.StringVar(&r.by, "by", "", "select the changes by this `user`, including those made by impersonation and the cascades of deletes")
	flags.BoolVar(&r.status, "status", false, "include the writes that changed only a status")
	flags.BoolVar(&r.showSecrets, "show-secrets", false, "show the values of a Secret")
	command.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	command.RunE = func(_ *cobra.Command, args []string) error {
		typeName, name, hasName := strings.Cut(strings.Join(args, "/"), "/")
		switch {
		case (len(args) > 0 && typeName == "") || (hasName && name == "") || strings.Contains(name, "/"):
			return errors.New("name one object as TYPE/NAME, such as deployment/web")
		case hasName && r.allNamespaces:
			return errors.New("an object is in one namespace; leave out its name or --all-namespaces")
		case flags.Changed("by") && r.by == "":
			return errors.New("--by needs the name of a user")
		}
		if err := r.connect(&connection); err != nil {
			return err
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		if typeName != "" {
			var err error
			if r.ref, err = r.client.Find(ctx, typeName, r.ref.Namespace, name); err != nil {
				return err
			}
		}
		return run(ctx, r)
	}
	return command
}

// connect sets the client, and the namespace.
func (r *pastRun) connect(connection *connectionFlags) error {
	config, err := connection.restConfig(r.command)
	if err != nil {
		return err
	}
	config.QPS = -1 // the pages of a feed come one after the other, and the server paces them
	if r.client, err = history.New(config); err != nil || r.allNamespaces {
		return err
	}
	r.ref.Namespace, err = connection.namespace()
	return err
}

// selectsChanges reports whether a flag picks changes by time or by person.
func (r *pastRun) selectsChanges() bool { return !r.since.IsZero() || !r.until.IsZero() || r.by != "" }

func historyCommand() *cobra.Command {
	var options history.Options
	var follow bool
	command := withPast(&cobra.Command{
		Use: "history [TYPE[/NAME]]", Short: "List who changed what, or show how one object has changed",
		Long: "List the changes in a namespace or in all, by time and by person, deleted objects included.\n" +
			"With the name of an object, and no --since, --until, --by or --follow, show its changes as diffs.",
		Example: "  coracle history -A --since 12h\n  coracle history deployments --by ann --follow\n" +
			"  coracle history boat/teifi\n  coracle history crd/boats.example.coracle.dev --limit 3 -o json",
	}, func(ctx context.Context, r *pastRun) error {
		if options.Limit <= 0 || options.Before < 0 {
			return errors.New("--limit and --before must be positive")
		}
		if r.ref.Name == "" || r.selectsChanges() || follow {
			return r.printFeed(ctx, options, follow)
		}
		options.ShowSecrets = r.showSecrets
		if r.json {
			page, err := r.client.Get(ctx, r.ref, options)
			if err != nil {
				return err
			}
			return writeIndented(r.command.OutOrStdout(), page)
		}
		return r.printHistory(ctx, options)
	})
	flags := command.Flags()
	flags.IntVar(&options.Limit, "limit", 20, "how many of the latest changes to show; --since alone shows all")
	flags.Int64Var(&options.Before, "before", 0, "show only the changes before this `revision`")
	flags.BoolVarP(&follow, "follow", "f", false, "go on to show changes as they are made")
	command.MarkFlagsMutuallyExclusive("before", "until", "follow")
	return command
}

func (r *pastRun) printHistory(ctx context.Context, options history.Options) error {
	options.Limit = min(options.Limit, math.MaxInt-1) + 1 // the oldest is only there to be compared with
	page, err := r.client.Get(ctx, r.ref, options)
	if err != nil {
		return err
	}
	out, revisions := newDiffWriter(r.command.OutOrStdout()), page.Revisions
	var previous []byte
	switch {
	case len(revisions) > 1 && (len(revisions) == options.Limit || page.More):
		previous, revisions = revisions[0].Object, revisions[1:]
		out.note("There are older revisions; add --before %d.", revisions[0].Revision)
	case revisions[0].Operation != history.Created:
		out.note("Older revisions are no longer kept: history reaches back to %s.",
			localTime(page.Since))
	}
	for _, revision := range revisions {
		author := history.Author{User: revision.User, Impersonator: revision.Impersonator}
		out.heading("revision %d, %s: %s by %s (%s)%s", revision.Revision, localTime(revision.Time),
			revision.Operation, describeAuthor(author), revision.Verb, describeTool(revision.Manager))
		if act := revision.BegunBy; act != nil {
			out.note("It %s, by %s%s.", describeCascade(act), describeAuthor(act.Author), describeTool(act.Manager))
		}
		if revision.Operation == history.Created {
			previous = nil
		}
		if revision.Damaged {
			out.note("This state is damaged in the store, and cannot be shown.")
			continue
		}
		out.diff(previous, revision.Object)
		previous = revision.Object
	}
	return out.flush()
}
