package main

import (
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle/internal/api/audit"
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

// warningPrinter keeps a server's warnings from acting on a terminal.
type warningPrinter struct{ rest.WarningHandler }

func (p warningPrinter) HandleWarningHeader(code int, agent, message string) {
	p.WarningHandler.HandleWarningHeader(code, agent, printable.Text(message))
}

// nameSession marks all requests as those of one run, as kubectl does, so that undo -f can tell it from the run before.
func nameSession(config *rest.Config) {
	session := rand.Text()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return sessionTransport{next: next, session: session} })
}

type sessionTransport struct {
	next    http.RoundTripper
	session string
}

func (t sessionTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(audit.SessionHeader, t.session)
	return t.next.RoundTrip(request)
}
