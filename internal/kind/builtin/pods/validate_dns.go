package pods

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateHostname(check *define.Checker, spec *corev1.PodSpec) {
	const longestHostname = 64
	if spec.Hostname != "" {
		check.At("hostname").DNSLabel(spec.Hostname)
	}
	if spec.Subdomain != "" {
		check.At("subdomain").DNSLabel(spec.Subdomain)
	}
	if spec.HostnameOverride == nil {
		return
	}
	check, name := check.At("hostnameOverride"), *spec.HostnameOverride
	if ptr.Deref(spec.SetHostnameAsFQDN, false) {
		check.Forbidden("may not be set when `setHostnameAsFQDN` is true")
	}
	if spec.HostNetwork {
		check.Forbidden("may not be set when `hostNetwork` is true")
	}
	check.MaxBytes(name, longestHostname)
	check.NameIfSet(&name)
}

func validateNameResolution(check *define.Checker, spec *corev1.PodSpec) {
	for i, alias := range spec.HostAliases {
		at := check.At("hostAliases").Index(i)
		at.At("ip").IP(alias.IP)
		for j, name := range alias.Hostnames {
			at.At("hostnames").Index(j).NameIfSet(&name)
		}
	}
	define.OneOf(check.At("dnsPolicy"), spec.DNSPolicy,
		corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	switch config, needed := spec.DNSConfig, spec.DNSPolicy == corev1.DNSNone; {
	case needed && config == nil:
		check.At("dnsConfig").Required("must be set when `dnsPolicy` is None")
	case needed && len(config.Nameservers) == 0:
		check.At("dnsConfig", "nameservers").Required("must have an address when `dnsPolicy` is None")
	case config != nil:
		validateDNSConfig(check.At("dnsConfig"), config)
	}
}

func validateDNSConfig(check *define.Checker, config *corev1.PodDNSConfig) {
	const mostServers, mostSearches, longestSearchLine = 3, 32, 2048
	if len(config.Nameservers) > mostServers {
		check.At("nameservers").Invalid(config.Nameservers, "must not have more than 3 nameservers")
	}
	for i, server := range config.Nameservers {
		check.At("nameservers").Index(i).IP(server)
	}
	if len(config.Searches) > mostSearches || len(strings.Join(config.Searches, " ")) > longestSearchLine {
		check.At("searches").Invalid(config.Searches,
			"must have at most 32 domains, and at most 2048 characters with a space between each two")
	}
	for i, domain := range config.Searches {
		if domain != "." {
			domain = strings.TrimSuffix(domain, ".")
			check.At("searches").Index(i).Invalid(domain, validation.IsDNS1123SubdomainWithUnderscore(domain)...)
		}
	}
	for i, option := range config.Options {
		check.At("options").Index(i).NotEmpty(option.Name)
	}
}
