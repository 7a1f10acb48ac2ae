package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/trace"
)

// traceRun is a run of the command trace.
type traceRun struct {
	command    *cobra.Command
	connection connectionFlags
	filter     trace.Filter
	file       string
	json       jsonFlag
}

func traceCommand() *cobra.Command {
	r := &traceRun{}
	r.command = &cobra.Command{
		Use: "trace", Short: "Show a server's requests as it answers them", Args: cobra.NoArgs,
		Long: "Show a server's requests as it answers them, with the webhooks called, the rule that a denial lacks, " +
			"and who wrote first in a conflict. It requires the right to watch traces.coracle.dev.",
		Example: "  coracle trace --denied\n  coracle trace --by system:serviceaccount:default:operator -o json > trace.jsonl",
		RunE: func(*cobra.Command, []string) error {
			if r.file != "" {
				return readTrace(r.command, r.file, r.print)
			}
			return r.follow()
		},
	}
	r.connection.add(r.command)
	r.json.add(r.command)
	flags := r.command.Flags()
	flags.StringVar(&r.filter.User, "by", "", "show only the requests of this `user`, also as an impersonator")
	flags.StringVarP(&r.filter.Namespace, "namespace", "n", "", "show only the requests in this `namespace`")
	flags.BoolVar(&r.filter.Denied, "denied", false, "show only what authentication, RBAC or admission has refused")
	flags.BoolVar(&r.filter.Background, "background", false, "also show the server's own changes, such as garbage collection")
	flags.StringVarP(&r.file, "file", "f", "", "show the trace in this `file`, and reach no server")
	r.command.AddCommand(traceRBACCommand())
	return r.command
}

func (r *traceRun) follow() error {
	config, err := r.connection.restConfig(r.command)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(r.command.Context())
	defer stop()
	stream, err := trace.Follow(ctx, config, r.filter)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	r.command.PrintErrf("Tracing %s; press Ctrl-C to stop.\n", printable.Text(config.Host))
	for {
		event, err := stream.Next()
		if err == nil {
			err = r.print(event)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *traceRun) print(event trace.Event) (err error) {
	out := r.command.OutOrStdout()
	switch {
	case event.Request != nil && !r.filter.Matches(*event.Request):
	case bool(r.json):
		err = json.NewEncoder(jsonWriter{out}).Encode(event)
	case event.Request != nil:
		_, err = fmt.Fprintln(out, event.Request)
	case event.Missed > 0:
		_, err = fmt.Fprintf(out, "... %d requests are missing here, as the trace was not read fast enough\n", event.Missed)
	}
	return err
}
