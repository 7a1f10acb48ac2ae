package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagSection is a heading in the help, with the prefixes of the flags that go under it.
type flagSection struct {
	title    string
	prefixes []string
}

// serverFlagSections orders the flags of a server by subject. The first section takes those that no other names.
func serverFlagSections() []flagSection {
	return []flagSection{
		{"Flags", nil},
		{"Flags of the API", []string{
			"kubernetes-version", "feature-gates", "runtime-config", "enable-admission-", "disable-admission-",
			"service-cluster-", "service-node-", "webhook-service", "strict-apply",
		}},
		{"Flags of history", []string{"history", "restrict-protection", "event-ttl", "watch-window"}},
		{"Flags of TLS and encryption", []string{"tls-", "encrypt"}},
		{"Flags of authentication", []string{
			"anonymous-auth", "authentication-", "client-ca-", "token-auth-", "oidc-", "service-account-",
		}},
		{"Flags of logs", []string{"log-", "audit-"}},
		{"Flags of limits", []string{"cache-size", "fast-paths", "max-"}},
	}
}

// serverUsage is the usage function of serve and run, which have too many flags for one alphabetical list.
// It is no template, as cobra's templates would make the linker keep every exported method.
func serverUsage(command *cobra.Command) error {
	sections := serverFlagSections()
	sets := make([]pflag.FlagSet, len(sections))
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		isPrefix := func(prefix string) bool { return strings.HasPrefix(flag.Name, prefix) }
		index := slices.IndexFunc(sections, func(section flagSection) bool {
			return slices.ContainsFunc(section.prefixes, isPrefix)
		})
		sets[max(index, 0)].AddFlag(flag)
	})
	text := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", command.UseLine(), command.Example)
	for i, section := range sections {
		text += fmt.Sprintf("\n%s:\n%s", section.title, sets[i].FlagUsages())
	}
	_, err := io.WriteString(command.OutOrStderr(), text)
	return err
}
