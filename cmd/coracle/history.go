package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/printable"
)

// pastRun is a run of history or undo, on one object.
type pastRun struct {
	command     *cobra.Command
	client      *history.Client
	ref         history.Ref
	json        jsonFlag
	showSecrets bool
}

// withObject gives a command the flags to reach a server, and finds the object that its arguments name.
func withObject(command *cobra.Command, run func(ctx context.Context, r *pastRun) error) *cobra.Command {
	r := &pastRun{command: command}
	var connection connectionFlags
	connection.add(command)
	r.json.add(command)
	command.Flags().StringVarP(&connection.overrides.Context.Namespace, "namespace", "n", "",
		"the object's `namespace`, in place of the context's")
	command.Flags().BoolVar(&r.showSecrets, "show-secrets", false, "show the values of a Secret")
	command.RunE = func(_ *cobra.Command, args []string) error {
		typeName, name, _ := strings.Cut(strings.Join(args, "/"), "/")
		if typeName == "" || name == "" || strings.Contains(name, "/") {
			return errors.New("name one object as TYPE/NAME, such as deployment/web")
		}
		config, err := connection.restConfig(command)
		if err != nil {
			return err
		}
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = connection.file
		namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules,
			&connection.overrides).Namespace()
		if err != nil {
			return err
		}
		if r.client, err = history.New(config); err != nil {
			return err
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		if r.ref, err = r.client.Find(ctx, typeName, namespace, name); err != nil {
			return err
		}
		return run(ctx, r)
	}
	return command
}

func historyCommand() *cobra.Command {
	var options history.Options
	command := withObject(&cobra.Command{
		Use: "history TYPE/NAME", Short: "Show how an object has changed, also after its deletion",
		Example: "  coracle history boat/teifi\n  coracle history crd/boats.example.coracle.dev --limit 3 -o json",
	}, func(ctx context.Context, r *pastRun) error {
		if options.Limit <= 0 || options.Before < 0 {
			return errors.New("--limit and --before must be positive")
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
	command.Flags().IntVar(&options.Limit, "limit", 20, "how many of the latest revisions to show")
	command.Flags().Int64Var(&options.Before, "before", 0, "show only the revisions before this `revision`")
	return command
}

func (r *pastRun) printHistory(ctx context.Context, options history.Options) error {
	options.Limit++ // the oldest is only there to be compared with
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
			page.Since.Local().Format(time.DateTime))
	}
	for _, revision := range revisions {
		out.heading("revision %d, %s: %s by %s (%s)", revision.Revision, revision.Time.Local().Format(time.DateTime),
			revision.Operation, printable.Text(revision.User), revision.Verb)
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

func describe(ref history.Ref) string {
	if ref.Namespace == "" {
		return printable.Text(ref.Resource + "/" + ref.Name)
	}
	return printable.Text(fmt.Sprintf("%s/%s in %s", ref.Resource, ref.Name, ref.Namespace))
}
