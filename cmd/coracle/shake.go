package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/shake"
)

// The statuses of a shake that has found something, and of one that could not be done or finished.
const shakeFound, shakeFailed = 1, 2

type shakeOptions struct {
	config         shake.Config
	faults         []string
	output         string
	junitFile      string
	htmlFile       string
	jsonReportFile string
}

func shakeCommand() *cobra.Command {
	var o shakeOptions
	command := &cobra.Command{
		Use:                   "shake [--apply PATH]... --steps DIR [FLAG]... -- COMMAND [ARG]...",
		Short:                 "Find an operator's bugs with crashes, lost answers and stale caches",
		DisableFlagsInUseLine: true,
		Long: `Run an operator through some steps: first undisturbed, and then once for each fault that a cluster could cause,
on a fresh server. Report each fault after which it settles in a different state.

The command gets KUBECONFIG. In its arguments, {kubeconfig}, {webhook-port} and {cert-dir} are filled
in, and each {port} is a free port. The exit status is 1 for a finding, and 2 if the shake could not be done.`,
		Example: "  coracle shake --apply config/crd --steps test/steps -- ./bin/manager\n" +
			"  coracle shake --apply config/crd --steps config/samples -- ./bin/manager --health-probe-bind-address=:{port}",
		RunE: func(command *cobra.Command, args []string) error {
			found, err := o.run(command, args)
			switch {
			case found:
				return &exitError{status: shakeFound, cause: err}
			case err != nil:
				return &exitError{status: shakeFailed, cause: err}
			default:
				return nil
			}
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return &exitError{status: shakeFailed, cause: fmt.Errorf("%w; see coracle shake --help", err)}
	})
	addApplyFlag(command, &o.config.Server)
	addAPIFlags(command, &o.config.Server)
	flags, c := command.Flags(), &o.config
	flags.SetInterspersed(false)
	flags.Lookup("simulate").Hidden = true // it is always on
	flags.StringVar(&c.Steps, "steps", "", "the `folder` of manifests to apply in order, or to delete (*.delete.yaml), or of samples")
	flags.StringVar(&c.User, "as", "", "run the operator as this `user`, such as system:serviceaccount:NAMESPACE:NAME")
	flags.IntVar(&c.WebhookPort, "webhook-port", 9443, "the `port` of the operator's webhooks; 0, as with {webhook-port}, picks a free one")
	flags.StringSliceVar(&c.Server.SimulateWithout, "simulate-without", nil, "leave these `workloads`, such as jobs, to the operator")
	flags.StringSliceVar(&o.faults, "faults", nil, "try only these `kinds`: kill, lose-answer, fail, conflict, lag, hide, past, or skew, which is off by default")
	flags.StringVar(&c.Replay, "replay", "", "try only the fault with this `id`")
	flags.StringArrayVar(&c.Ignore, "ignore", nil, "a difference that is no finding, as `resource[/name][:field]`; repeatable")
	flags.IntVar(&c.MaxFaults, "max-faults", 0, "try at most this `number` of faults, taking each kind in turn")
	flags.DurationVar(&c.Budget, "budget", 10*time.Minute, "try no further fault after this `time`; 0 for no limit")
	flags.IntVar(&c.Parallel, "parallel", 0, "the most `runs` at one time (default twice the processors, at most 8)")
	flags.DurationVar(&c.Quiet, "quiet", 0, "the `time` without a change after which an expected state has settled (default 250ms)")
	flags.DurationVar(&c.Patience, "patience", 0, "the `time` without a change after which a difference is a finding (default 35s)")
	flags.StringVarP(&o.output, "output", "o", "text", "the `format` of the report: text, json or junit")
	flags.StringVar(&o.htmlFile, "html", "", "also write the report into this `file`, as a web page")
	flags.StringVar(&o.junitFile, "junit", "", "also write the report into this `file`, as JUnit XML")
	flags.StringVar(&o.jsonReportFile, "json", "", "also write the report into this `file`, as JSON")
	return command
}

func (o *shakeOptions) run(command *cobra.Command, args []string) (found bool, err error) {
	if err := o.configure(command, args); err != nil {
		return false, err
	}
	outputs, err := o.openOutputs(command.OutOrStdout())
	defer func() { err = errors.Join(err, outputs.close()) }()
	if err != nil {
		return false, err
	}
	surviveBrokenPipes()
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(command.Context(), stopping...)
	defer stop()
	progress := newProgressLine(command)
	o.config.Progress = shakeProgress(command, progress)
	report, err := shake.Run(ctx, o.config)
	progress.clear()
	if report == nil {
		report = &shake.Report{}
	}
	return len(report.Findings) > 0, errors.Join(err, outputs.write(report, err))
}

func (o *shakeOptions) configure(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the operator's command: coracle shake --steps DIR -- COMMAND")
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return fmt.Errorf("cannot run the operator: %w", err)
	}
	if command.Flags().Changed("simulate") && !o.config.Server.Simulate {
		return errors.New("a shake always simulates a cluster; to leave workloads to the operator, see --simulate-without")
	}
	o.config.Operator = shake.Command(args[0], args[1:]...)
	o.config.Server.Stdin = command.InOrStdin()
	for _, kind := range o.faults {
		o.config.Faults = append(o.config.Faults, shake.FaultKind(kind))
	}
	takesPort := slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "{webhook-port}") })
	if takesPort && !command.Flags().Changed("webhook-port") {
		o.config.WebhookPort = 0
	}
	return nil
}
