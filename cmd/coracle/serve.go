package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"modernc.org/sqlite"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/console"
	"github.com/coracle/coracle/internal/hangup"
	"github.com/coracle/coracle/internal/moment"
	"github.com/coracle/coracle/internal/serverflags"
	"github.com/coracle/coracle/registration"
)

// serverOptions are the flags that serve and run share.
type serverOptions struct {
	config      coracle.Config
	logging     serverflags.Logging
	console     bool
	register    bool
	registering registration.Options
}

func serveCommand() *cobra.Command {
	options := &serverOptions{}
	config := &options.config
	command := &cobra.Command{
		Use: "serve", Short: "Run a server until it is interrupted", Args: cobra.NoArgs,
		Long:    "Run a server until it is interrupted. Once it is ready, it writes a kubeconfig into its data folder.",
		Example: "  coracle serve --apply examples/quickstart\n  coracle serve --store memory --listen 127.0.0.1:0",
		RunE:    func(command *cobra.Command, _ []string) error { return serve(command, options) },
	}
	flags := command.Flags()
	flags.StringVar(&config.DataDir, "data-dir", "./coracle-data", "the `folder` for the database and the kubeconfig")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:6443", "the `address` to serve on; port 0 picks a free one")
	flags.StringVar(&config.Store, "store", "", "where to keep the objects: sqlite (the default), memory, or a postgres:// URL, which the PG* variables complete")
	addEncryptionFlags(command, &config.EncryptionKeyFile, &config.EncryptedResources)
	flags.BoolVar(&options.console, "console", false, "also serve and open the console, with the administrator's rights")
	options.add(command)
	command.SetUsageFunc(serverUsage)
	return command
}

// add gives a command all the flags of a server, other than where it listens and where it stores.
func (o *serverOptions) add(command *cobra.Command) {
	flags, config := command.Flags(), &o.config
	config.MaxRequestBytes, config.CacheBytes = 3<<20, 256<<20
	addApplyFlag(command, config)
	flags.StringSliceVar(&config.Hosts, "tls-san", nil, "a further host `name` or address for the generated certificate; repeatable")
	flags.StringVar(&config.TLSCertFile, "tls-cert-file", "", "serve the certificate in this PEM `file`, not a generated one")
	flags.StringVar(&config.TLSKeyFile, "tls-key-file", "", "the PEM `file` with the key of --tls-cert-file")
	flags.StringVar(&config.ClientCAFile, "client-ca-file", "", "also accept the client certificates that an authority in this PEM `file` has signed")
	flags.StringVar(&config.TokenFile, "token-auth-file", "", "accept the bearer tokens in this `file`, whose lines are token,user,uid,\"group,group\"")
	flags.StringVar(&config.TokenIssuer, "service-account-issuer", "https://kubernetes.default.svc", "the issuer of service-account tokens, as a `URL`")
	serverflags.Authentication(flags, config)
	addAPIFlags(command, config)
	flags.DurationVar(&config.EventLifetime, "event-ttl", time.Hour, "how long an Event is kept after its last write")
	flags.Var((*byteSize)(&config.MaxRequestBytes), "max-request-bytes", "the largest request body, and stored object")
	flags.Var((*byteSize)(&config.CacheBytes), "cache-size", "the most memory to hold objects in; the rest is read from the store")
	serverflags.FastPaths(flags, config)
	flags.IntVar(&config.MaxInFlight, "max-requests-inflight", 600, "the most requests to serve at once, other than watches")
	flags.IntVar(&config.MaxWatchesPerUser, "max-watches-per-user", 5000, "the most watches that a user outside system:masters can have open")
	flags.Int64Var(&config.MaxQueryCost, "max-query-cost", 2_000_000,
		"the most work for one query, in units of about one small object that it reads")
	config.History = 24 * time.Hour
	flags.Var((*moment.Duration)(&config.History), "history",
		"how long to keep the earlier states of objects, such as 12h or 7d; 0 keeps none")
	flags.Var((*byteSize)(&config.HistoryBytes), "history-size", "the most space for earlier states; the oldest are dropped first (default 1Gi, or 256Mi in memory)")
	flags.DurationVar(&config.WatchWindow, "watch-window", 5*time.Minute, "how far back a watch can resume and a list can be paged")
	flags.BoolVar(&o.register, "register", false, "keep an ApplicationRegistration for every CRD, as coracle register does")
	addSkipGroupsFlag(command, "register-skip-groups", &o.registering)
	serverflags.Audit(flags, &config.AuditLog)
	o.logging.Add(flags, "log-format")
}

// start runs the server that the flags describe. stop ends it, and all that runs beside it.
func (o *serverOptions) start(ctx context.Context, command *cobra.Command) (_ *coracle.Server, stop func() error, err error) {
	config := o.config
	config.History = cmp.Or(config.History, coracle.NoHistory)
	config.Stdin = command.InOrStdin()
	config.Logger = o.logging.Logger(command.ErrOrStderr())
	if o.logging.JSON {
		klog.SetSlogLogger(config.Logger) // or the libraries would write lines of their own format
	}
	server, err := coracle.Start(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	if !o.register {
		return server, server.Close, nil
	}
	o.registering.Logger = config.Logger
	own := &ownRegistration{server: server, options: o.registering}
	if err := own.connect(); err != nil {
		return nil, nil, errors.Join(err, server.Close())
	}
	_, _ = own.controller.Sync(ctx) // so that a backup can follow at once; Run logs what fails
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { own.run(ctx) })
	return server, func() error {
		cancel()
		running.Wait()
		return server.Close()
	}, nil
}

// addAPIFlags adds the flags that change what a server answers.
func addAPIFlags(command *cobra.Command, config *coracle.Config) {
	flags := command.Flags()
	serverflags.Version(flags, &config.KubernetesVersion)
	serverflags.Features(flags, config)
	serverflags.Simulation(flags, config)
	serverflags.ServiceRanges(flags, config, "10.0.0.0/16")
	flags.BoolVar(&config.RestrictProtection, "restrict-protection", false, "require the verb protect, which admin has and edit lacks, to set or lift protection")
	flags.BoolVar(&config.StrictApply, "strict-apply", false, "fail a server-side apply across a CRD's versions wherever kube-apiserver does")
}

func addApplyFlag(command *cobra.Command, config *coracle.Config) {
	command.Flags().StringArrayVar(&config.Apply, "apply", nil, "apply the manifests at `path` first: a file, a folder, or - for standard input; repeatable")
}

func serve(command *cobra.Command, options *serverOptions) error {
	config := options.config
	defer runtime.KeepAlive(ballast())
	if config.DataDir == "" {
		return errors.New("--data-dir must name a folder, as the kubeconfig goes there")
	}
	kubeconfig, err := filepath.Abs(filepath.Join(config.DataDir, "kubeconfig"))
	if err != nil {
		return err
	}
	surviveBrokenPipes()
	surviveHangUps()
	ctx, stopListening := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stopListening()
	// fdatasync is as durable as fsync, and does not write the file's timestamps. The setting is process-wide,
	// so the command makes it and the library does not.
	_, _ = sqlite.Fdatasync(true) // macOS and Windows have their own calls
	server, stop, err := options.start(ctx, command)
	if err != nil {
		return err
	}
	var page *console.Console
	if options.console {
		connect := func() (*rest.Config, error) { return server.RESTConfig(), nil }
		if page, err = console.Start(ctx, console.Options{Connect: connect, Namespace: "default"}); err != nil {
			return errors.Join(err, stop())
		}
	}
	var background sync.WaitGroup
	storeName, _, _ := strings.Cut(cmp.Or(config.Store, coracle.SQLite), ":") // the rest may hold a password
	background.Go(func() { paceCollector(ctx) })
	out := command.OutOrStdout()
	if config.AuditLog.Path == "-" {
		out = command.ErrOrStderr() // so that standard output has nothing but events
	}
	if options.logging.JSON {
		options.logging.Logger(command.ErrOrStderr()).Info("Coracle is ready",
			"url", server.RESTConfig().Host, "store", storeName, "kubeconfig", kubeconfig)
	} else {
		// Nobody may be reading, and that is no reason to stop serving.
		_, _ = fmt.Fprintf(out, "Coracle is ready at %s (store: %s). To reach it:\n\n  export KUBECONFIG=%s\n  kubectl api-resources\n\n",
			server.RESTConfig().Host, storeName, shellWord(kubeconfig))
	}
	if page != nil {
		// The URL is a credential, so it stays out of the log.
		_, _ = fmt.Fprintf(out, "The console is at %s\n", page.URL())
		background.Go(func() { openBrowser(ctx, command, page.URL()) })
	}
	hangup.Handle(ctx, server.Reload)
	stopListening() // a second signal ends the process at once
	background.Wait()
	if page != nil {
		err = page.Close()
	}
	return errors.Join(err, stop())
}

func shellWord(text string) string {
	if regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
