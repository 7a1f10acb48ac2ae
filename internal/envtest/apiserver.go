package envtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/coracle/coracle"
)

// CollectVariable is the one that turns on garbage collection and the deletion of namespaces.
const CollectVariable = "CORACLE_ENVTEST_GC"

func runAPIServer(ctx context.Context, args []string, log io.Writer) error {
	config := coracle.Config{Logger: slog.New(slog.NewTextHandler(log, nil)), KeepGarbage: true}
	flags := pflag.NewFlagSet(apiserver, pflag.ContinueOnError)
	host := flags.String("bind-address", "127.0.0.1", "the address to serve on")
	port := flags.String("secure-port", "6443", "the port to serve on")
	etcdURLs := flags.String("etcd-servers", "", "the URL of the stand-in for etcd")
	certDir := flags.String("cert-dir", "", "the folder with apiserver.crt and apiserver.key")
	ranges := flags.String("service-cluster-ip-range", "10.0.0.0/24", "the range of the cluster IPs")
	flags.StringVar(&config.TLSCertFile, "tls-cert-file", "", "the certificate to serve")
	flags.StringVar(&config.TLSKeyFile, "tls-private-key-file", "", "its key")
	flags.StringVar(&config.ClientCAFile, "client-ca-file", "", "the authorities of client certificates")
	flags.StringVar(&config.TokenFile, "token-auth-file", "", "the file of bearer tokens")
	flags.StringVar(&config.TokenIssuer, "service-account-issuer", "", "the issuer of service-account tokens")
	flags.DurationVar(&config.EventLifetime, "event-ttl", 0, "how long an Event is kept")
	flags.String("service-account-key-file", "", "has no effect: tokens are signed with a key in the store")
	flags.String("service-account-signing-key-file", "", "has no effect")
	// These can have only the value that envtest gives them.
	fixed := map[string]string{
		"allow-privileged":          "true",
		"authorization-mode":        "RBAC",
		"disable-admission-plugins": "ServiceAccount",
	}
	for name, value := range fixed {
		flags.String(name, value, "cannot be changed")
	}
	flags.Lookup("allow-privileged").NoOptDefVal = "true"
	proceed, err := parse(flags, args, log)
	if !proceed {
		return err
	}
	for name, value := range fixed {
		if given := flags.Lookup(name).Value.String(); given != value {
			report(log, apiserver, name+"="+given)
		}
	}
	if text := os.Getenv(CollectVariable); text != "" {
		collect, err := strconv.ParseBool(text)
		config.KeepGarbage = !collect
		if err != nil {
			return fmt.Errorf("%s must be 1 or 0, not %q", CollectVariable, text)
		}
	}
	if config.ServiceRange, err = netip.ParsePrefix(first(*ranges)); err != nil {
		return fmt.Errorf("--service-cluster-ip-range: %w", err)
	}
	if config.TLSCertFile == "" && *certDir != "" {
		config.TLSCertFile = filepath.Join(*certDir, "apiserver.crt")
		config.TLSKeyFile = filepath.Join(*certDir, "apiserver.key")
	}
	if *etcdURLs == "" {
		return errors.New("--etcd-servers is missing")
	}
	dir, err := askDataDir(ctx, strings.TrimSuffix(first(*etcdURLs), "/"))
	if err != nil {
		return err
	}
	config.DataDir, config.Listen = filepath.Join(dir, "coracle"), net.JoinHostPort(*host, *port)
	server, err := coracle.Start(ctx, config)
	if err != nil {
		return err
	}
	<-ctx.Done()
	return server.Close()
}

func first(list string) string {
	head, _, _ := strings.Cut(list, ",")
	return head
}
