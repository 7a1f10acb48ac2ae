// Package serverflags has the flags that several ways of running a server share.
package serverflags

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/release"
)

// Version adds --kubernetes-version.
func Version(flags *pflag.FlagSet, version *string) {
	flags.StringVar(version, "kubernetes-version", "",
		fmt.Sprintf("the Kubernetes `version` to emulate, from 1.%d to 1.%d (the default)", release.Oldest, release.Latest))
}

// Features adds the flags of kube-apiserver that turn parts of the API on and off.
func Features(flags *pflag.FlagSet, config *coracle.Config) {
	flags.StringSliceVar(&config.EnableAdmissionPlugins, "enable-admission-plugins", nil,
		"admission plugins to add, by kube-apiserver's `names`, such as ServiceAccount")
	flags.StringSliceVar(&config.DisableAdmissionPlugins, "disable-admission-plugins", nil,
		"admission plugins to turn off, by kube-apiserver's `names`")
	flags.Var((*switches)(&config.FeatureGates), "feature-gates",
		"turn gated fields of built-in kinds on or off, as `Gate=true,...`")
	flags.Var((*switches)(&config.RuntimeConfig), "runtime-config",
		"turn built-in APIs off, as `group/version[/resource]=false,...`")
}

// FastPaths adds --fast-paths.
func FastPaths(flags *pflag.FlagSet, config *coracle.Config) {
	flags.VarPF((*negated)(&config.DisableFastPaths), "fast-paths", "",
		"do the usual cases with Coracle's own code; false leaves them to the slower Kubernetes libraries").NoOptDefVal = "true"
}

// Simulation adds the flags of the simulated cluster, and that which leads past it to a real webhook.
func Simulation(flags *pflag.FlagSet, config *coracle.Config) {
	flags.BoolVar(&config.Simulate, "simulate", false,
		"behave as a cluster: workloads become ready and Jobs finish, though no container runs")
	flags.StringArrayVar(&config.SimulateRules, "simulate-rule", nil,
		"choose the outcome of some simulated Pods, as `selector=outcome`: image=nginx=crash, or app=web=unready; repeatable")
	flags.StringToStringVar(&config.WebhookAddresses, "webhook-service", nil,
		"where a webhook's Service listens, as `namespace/name=host:port`; repeatable")
}

// switches is a repeatable list of NAME=true and NAME=false. A name alone is true.
type switches map[string]bool

func (*switches) Type() string   { return "switches" }
func (*switches) String() string { return "" }

func (s *switches) Set(text string) error {
	if *s == nil {
		*s = switches{}
	}
	for item := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(item, "=")
		name, value = strings.TrimPrefix(strings.TrimSpace(name), "kube:"), strings.TrimSpace(value)
		on, err := strconv.ParseBool(value)
		switch {
		case name == "":
		case value != "" && err != nil:
			return fmt.Errorf("%q must be set to true or false", name)
		default:
			(*s)[name] = on || value == ""
		}
	}
	return nil
}

// ServiceRanges adds --service-cluster-ip-range, with a default, and --service-node-port-range.
func ServiceRanges(flags *pflag.FlagSet, config *coracle.Config, usual string) {
	config.ServiceRange, _ = netip.ParsePrefix(usual) // the zero value stands for the server's own default
	flags.Var(serviceRanges{config}, "service-cluster-ip-range",
		"the `range` of the cluster IPs, or for dual-stack Services one of each family, with a comma")
	NodePorts(flags, config, "30000-32767")
}

// NodePorts adds --service-node-port-range. usual tells what holds without it.
func NodePorts(flags *pflag.FlagSet, config *coracle.Config, usual string) {
	flags.Var(&config.NodePortRange, "service-node-port-range", "the `range` of the node ports (default "+usual+")")
}

type serviceRanges struct{ config *coracle.Config }

func (serviceRanges) Type() string     { return "ranges" }
func (r serviceRanges) String() string { return r.config.ServiceRange.String() }

func (r serviceRanges) Set(text string) error {
	primary, secondary, dual := strings.Cut(text, ",")
	var errs [2]error
	r.config.ServiceRange, errs[0] = netip.ParsePrefix(strings.TrimSpace(primary))
	r.config.SecondaryServiceRange = netip.Prefix{}
	if dual {
		r.config.SecondaryServiceRange, errs[1] = netip.ParsePrefix(strings.TrimSpace(secondary))
	}
	return errors.Join(errs[:]...)
}
