package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle/internal/printable"
)

// connectionFlags are kubectl's. They come from client-go, as cli-runtime would slow down the start of the server.
type connectionFlags struct {
	file      string
	overrides clientcmd.ConfigOverrides
}

// add gives a command the flags, other than --namespace, whose meaning is the command's own.
// Its help shows only the two that most people need.
func (c *connectionFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&c.file, clientcmd.RecommendedConfigPathFlag, "",
		"the kubeconfig `file`, in place of $KUBECONFIG; for kubectl's other flags, see coracle help connection")
	overrides := c.overrideFlags()
	overrides.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != clientcmd.FlagContext })
	command.Flags().AddFlagSet(overrides)
}

func (c *connectionFlags) overrideFlags() *pflag.FlagSet {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	return flags
}

// connectionTopic is a page of help, and no command.
func connectionTopic() *cobra.Command {
	return &cobra.Command{
		Use: "connection", Short: "The flags of kubectl that choose a server and a user",
		Long: "Each command that reaches a server takes --kubeconfig, and these flags as kubectl does:\n\n" +
			new(connectionFlags).overrideFlags().FlagUsages(),
	}
}

func (c *connectionFlags) load() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.file
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
}

// restConfig falls back on the Pod's service account.
func (c *connectionFlags) restConfig(command *cobra.Command) (*rest.Config, error) {
	config, err := c.load().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no server to reach; set KUBECONFIG, or pass --kubeconfig or --server")
	} else if err != nil {
		return nil, err
	}
	warnings := rest.NewWarningWriter(command.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	config.WarningHandler = warningPrinter{warnings}
	config.UserAgent = rest.DefaultKubernetesUserAgent() // history names the tool by it
	return config, nil
}

// namespace returns that of --namespace, or else of the context.
func (c *connectionFlags) namespace() (string, error) {
	namespace, _, err := c.load().Namespace()
	return namespace, err
}

// interruptible returns a context that the first signal ends. A second one ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// jsonFlag is -o, which is true for json.
type jsonFlag bool

func (j *jsonFlag) add(command *cobra.Command) {
	command.Flags().VarP(j, "output", "o", "print json in place of text")
}

func (j *jsonFlag) Type() string { return "json" }

func (j *jsonFlag) String() string {
	if *j {
		return "json"
	}
	return ""
}

func (j *jsonFlag) Set(format string) error {
	*j = format == "json"
	if !*j {
		return errors.New("the only format is json")
	}
	return nil
}

// warningPrinter keeps a server's warnings from acting on a terminal.
type warningPrinter struct{ rest.WarningHandler }

func (p warningPrinter) HandleWarningHeader(code int, agent, message string) {
	p.WarningHandler.HandleWarningHeader(code, agent, printable.Text(message))
}

func writeIndented[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(jsonWriter{out})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// jsonWriter escapes what does not print in JSON that an encoder or a logger writes, a whole value at a time.
type jsonWriter struct{ out io.Writer }

func (w jsonWriter) Write(value []byte) (int, error) {
	if _, err := w.out.Write(printable.JSON(value)); err != nil {
		return 0, err
	}
	return len(value), nil
}

// progressLine is one line that is written over, if standard error is a terminal.
type progressLine struct{ terminal io.Writer }

func newProgressLine(command *cobra.Command) progressLine {
	if file, isFile := command.ErrOrStderr().(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		return progressLine{file}
	}
	return progressLine{io.Discard}
}

func (p progressLine) show(format string, args ...any) {
	_, _ = fmt.Fprintf(p.terminal, "\r\x1b[K"+format, args...) // progress is not worth failing for
}

func (p progressLine) clear() { p.show("") }
