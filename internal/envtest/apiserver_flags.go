package envtest

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/serverflags"
)

// CollectVariable names the environment variable that turns on garbage collection and the deletion of namespaces.
const CollectVariable = "CORACLE_ENVTEST_GC"

// simulateVariable names the environment variable that turns on the simulated cluster, and with it garbage collection.
const simulateVariable = "CORACLE_ENVTEST_SIMULATE"

// apiserverFlags is a command line of kube-apiserver.
type apiserverFlags struct {
	config                        coracle.Config
	host, port, etcdURLs, certDir string
	privileged                    bool
	authorization                 []string
	log                           io.Writer
	logging                       serverflags.Logging
	verbosity                     int
}

func (f *apiserverFlags) address() string { return net.JoinHostPort(f.host, f.port) }

func (f *apiserverFlags) define() *pflag.FlagSet {
	config := &f.config
	flags := pflag.NewFlagSet(apiserver, pflag.ContinueOnError)
	flags.StringVar(&f.host, "bind-address", "127.0.0.1", "the address to serve on")
	flags.StringVar(&f.port, "secure-port", "6443", "the port to serve on")
	flags.StringVar(&f.etcdURLs, "etcd-servers", "", "the URL of the stand-in for etcd")
	flags.StringVar(&f.certDir, "cert-dir", "", "the folder with apiserver.crt and apiserver.key")
	flags.StringVar(&config.TLSCertFile, "tls-cert-file", "", "the certificate to serve")
	flags.StringVar(&config.TLSKeyFile, "tls-private-key-file", "", "its key")
	flags.StringVar(&config.ClientCAFile, "client-ca-file", "", "the authorities of client certificates")
	flags.StringVar(&config.TokenFile, "token-auth-file", "", "the file of bearer tokens")
	flags.StringVar(&config.TokenIssuer, "service-account-issuer", "", "the issuer of service-account tokens")
	flags.DurationVar(&config.EventLifetime, "event-ttl", 0, "how long an Event is kept")
	flags.StringVar(&config.KubernetesVersion, "emulated-version", "", "the Kubernetes version to emulate")
	serverflags.ServiceRanges(flags, config, "10.0.0.0/24")
	serverflags.Authentication(flags, config)
	serverflags.Features(flags, config)
	serverflags.Simulation(flags, config)
	serverflags.Audit(flags, &config.AuditLog)
	f.logging.Add(flags, "logging-format")
	flags.IntVar(&f.verbosity, "v", 0, "from 3 up, logs every request")
	flags.String("service-account-key-file", "", "has no effect: tokens are signed with a key in the store")
	flags.String("service-account-signing-key-file", "", "has no effect")
	flags.BoolVar(&f.privileged, "allow-privileged", true, "cannot be changed")
	flags.StringSliceVar(&f.authorization, "authorization-mode", []string{"RBAC"}, "cannot be changed")
	return flags
}

// readAPIServerFlags returns nil after printing the help.
func readAPIServerFlags(args []string, log io.Writer) (*apiserverFlags, error) {
	f := &apiserverFlags{log: log}
	config := &f.config
	*config = coracle.Config{KeepGarbage: true, StrictApply: true}
	ignored, proceed, err := parse(f.define(), args, log)
	if !proceed {
		return nil, err
	}
	const requestVerbosity = 3
	if f.verbosity >= requestVerbosity {
		f.logging.Level = slog.LevelDebug
	}
	config.Logger = f.logging.Logger(log)
	if config.AuditLog.Path == "" {
		config.AuditLog.PolicyFile = "" // it may be meant for an audit webhook, whose flag has been reported
	}
	for _, name := range ignored {
		if changesAnswers(name) {
			f.warn(name)
		}
	}
	if !f.privileged {
		f.refuse("allow-privileged=false")
	}
	if !slices.Equal(f.authorization, []string{"RBAC"}) {
		f.refuse("authorization-mode=" + strings.Join(f.authorization, ","))
	}
	if config.Simulate, err = readSwitch(simulateVariable, config.Simulate); err != nil {
		return nil, err
	}
	collect, err := readSwitch(CollectVariable, config.Simulate)
	if err != nil {
		return nil, err
	}
	config.KeepGarbage = !collect
	if config.TLSCertFile == "" && f.certDir != "" {
		config.TLSCertFile = filepath.Join(f.certDir, "apiserver.crt")
		config.TLSKeyFile = filepath.Join(f.certDir, "apiserver.key")
	}
	f.settlePlugins()
	return f, f.settleAPI()
}

// readSwitch returns the value of an environment variable that is 1 or 0.
func readSwitch(variable string, unset bool) (bool, error) {
	text := os.Getenv(variable)
	if text == "" {
		return unset, nil
	}
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%s must be 1 or 0, not %q", variable, text)
	}
	return on, nil
}

// refuse reports a setting that has been read, and cannot be honoured.
func (f *apiserverFlags) refuse(setting string) {
	report(f.log, apiserver, setting)
	f.warn(setting)
}

// warn tells clients of a setting, as envtest hides the program's output.
func (f *apiserverFlags) warn(setting string) {
	f.config.Warnings = append(f.config.Warnings,
		fmt.Sprintf("this server is Coracle, which ignores --%s; kube-apiserver may answer differently", setting))
}

func (f *apiserverFlags) settlePlugins() {
	config := &f.config
	keepKnown := func(flag string, names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool {
			if !admission.Known(name) {
				f.refuse(flag + "=" + name)
			}
			return !admission.Known(name)
		})
	}
	config.EnableAdmissionPlugins = keepKnown("enable-admission-plugins", config.EnableAdmissionPlugins)
	// A plugin that Coracle lacks is off already.
	config.DisableAdmissionPlugins = slices.DeleteFunc(config.DisableAdmissionPlugins,
		func(name string) bool { return !admission.Known(name) })
	// kube-apiserver has this one by default, which is why envtest disables it.
	if !slices.Contains(config.DisableAdmissionPlugins, "ServiceAccount") {
		config.EnableAdmissionPlugins = append(config.EnableAdmissionPlugins, "ServiceAccount")
	}
}

// settleAPI takes out of the configuration what would keep the server from starting, and warns of it.
func (f *apiserverFlags) settleAPI() error {
	config := &f.config
	asked := strings.TrimPrefix(config.KubernetesVersion, "kube=")
	if _, err := release.NewAPI(asked, nil); err != nil {
		f.refuse("emulated-version=" + asked)
		asked = ""
	}
	config.KubernetesVersion = cmp.Or(asked, installedVersion())
	api, err := release.NewAPI(config.KubernetesVersion, nil)
	if err != nil {
		return err
	}
	for _, gate := range slices.Sorted(maps.Keys(config.FeatureGates)) {
		if !release.HasGate(gate) {
			f.refuse(fmt.Sprintf("feature-gates=%s=%t", gate, config.FeatureGates[gate]))
			delete(config.FeatureGates, gate)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(config.RuntimeConfig)) {
		if !config.RuntimeConfig[key] {
			continue
		}
		offered := builtin.Offers(builtin.Kinds(builtin.Environment{API: api}), key)
		if !offered {
			delete(config.RuntimeConfig, key)
		}
		// All APIs include the alpha and beta ones.
		if !offered || key == "api/all" {
			f.refuse("runtime-config=" + key + "=true")
		}
	}
	return nil
}

// changesAnswers is false for the flags that are known to concern only logs, storage, transport or capacity.
func changesAnswers(flag string) bool {
	for _, prefix := range strings.Fields("audit- etcd- log tls- shutdown- kubelet- tracing- storage- encryption- proxy-client- http2-") {
		if strings.HasPrefix(flag, prefix) {
			return false
		}
	}
	return !slices.Contains(strings.Fields(`v vmodule alsologtostderr stderrthreshold profiling contention-profiling
		advertise-address external-hostname insecure-port insecure-bind-address permit-port-sharing permit-address-sharing
		apiserver-count endpoint-reconciler-type enable-aggregator-routing enable-priority-and-fairness goaway-chance
		max-requests-inflight max-mutating-requests-inflight min-request-timeout request-timeout watch-cache
		watch-cache-sizes default-watch-cache-size delete-collection-workers livez-grace-period lease-reuse-duration-seconds`), flag)
}
