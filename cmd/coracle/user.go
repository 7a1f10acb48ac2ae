package main

import (
	"errors"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/moment"
)

func userCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "user", Short: "Add, list, revoke and rotate users, and rotate the server's signing keys", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(addUserCommand(), listUsersCommand(), revokeUserCommand(), rotateUserCommand(), recoverCommand(),
		listKeysCommand(), rotateAuthorityCommand(), rotateTokenKeyCommand())
	return command
}

func addUserCommand() *cobra.Command {
	var client usersClient
	var wanted users.Addition
	var ttl lifetimeFlag
	command := &cobra.Command{
		Use: "add NAME", Short: "Add a user, and print their kubeconfig", Args: cobra.ExactArgs(1),
		Long: "Add a user, and print their kubeconfig. The server keeps no copy of its key.\n" +
			"A role is bound in the namespace of -n, and without -n in all namespaces.",
		Example: "  coracle user add ann --role admin -n harbour > ann.kubeconfig\n" +
			"  coracle user add bo --group auditors --ttl 30d > bo.kubeconfig",
		RunE: func(command *cobra.Command, args []string) error {
			wanted.Name, wanted.TTLSeconds = args[0], seconds(ttl.Duration)
			if command.Flags().Changed("namespace") && wanted.Namespace == "" {
				return errors.New("the namespace is empty; to bind a role in all namespaces, leave out -n")
			}
			return client.change(command, http.MethodPost, wanted, "users")
		},
	}
	client.addFlags(command)
	flags := command.Flags()
	flags.StringSliceVar(&wanted.Groups, "group", nil, "a `group` of the user; repeatable")
	flags.StringVar(&wanted.Role, "role", "", "the Role or ClusterRole to bind, by `name`")
	flags.StringVarP(&wanted.Namespace, "namespace", "n", "", "the `namespace` of the role, and the kubeconfig's default")
	flags.Var(&ttl, "ttl", "how long the certificate lasts, such as 12h or 30d (default 365d)")
	return command
}

func listUsersCommand() *cobra.Command {
	var client usersClient
	command := &cobra.Command{
		Use: "list", Short: "List the users that have been added, signed for or revoked", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			all := users.Page{}
			for more := true; more; more = all.Continue != "" {
				var page users.Page
				if err := client.get(command, "users", all.Continue, &page); err != nil {
					return err
				}
				all.Users, all.Continue = append(all.Users, page.Users...), page.Continue
			}
			if client.asJSON {
				return writeIndented(command.OutOrStdout(), all)
			}
			return printUsers(command.OutOrStdout(), all.Users)
		},
	}
	client.addFlags(command)
	return command
}

func revokeUserCommand() *cobra.Command {
	var client usersClient
	command := &cobra.Command{
		Use: "revoke NAME", Short: "End a user's credentials and watches", Args: cobra.ExactArgs(1),
		Long: "End every credential of a user name, on all replicas, and delete the binding that \"user add\" made.\n" +
			"That covers certificates that are not listed, static tokens, OIDC, and the tokens that a\n" +
			"ServiceAccount has by now. It cannot be undone; add the user again.",
		RunE: func(command *cobra.Command, args []string) error {
			return client.changeUser(command, http.MethodDelete, nil, args[0])
		},
	}
	client.addFlags(command)
	return command
}

func rotateUserCommand() *cobra.Command {
	var client usersClient
	var ttl lifetimeFlag
	command := &cobra.Command{
		Use: "rotate NAME", Short: "End a user's certificates and watches, and print a new kubeconfig", Args: cobra.ExactArgs(1),
		Long: "End a user's certificates and watches, and print a new kubeconfig with the same groups.\n" +
			"The administrator is " + auth.AdminName + ". Each server rewrites the kubeconfig in its data folder.",
		Example: "  coracle user rotate ann > ann.kubeconfig",
		RunE: func(command *cobra.Command, args []string) error {
			return client.changeUser(command, http.MethodPut, users.Rotation{TTLSeconds: seconds(ttl.Duration)}, args[0])
		},
	}
	client.addFlags(command)
	command.Flags().Var(&ttl, "ttl", "how long the certificate lasts (default as long as the last one)")
	return command
}

// lifetimeFlag is a duration that cannot be zero, which the routes would take for their default.
type lifetimeFlag struct{ moment.Duration }

func (l *lifetimeFlag) Set(text string) error {
	if err := l.Duration.Set(text); err != nil || l.Duration > 0 {
		return err
	}
	return errors.New("want more than zero")
}

func (l *lifetimeFlag) String() string {
	if l.Duration == 0 {
		return ""
	}
	return l.Duration.String()
}

// seconds rounds up.
func seconds(d moment.Duration) int64 {
	whole := int64(time.Duration(d) / time.Second)
	if time.Duration(d)%time.Second != 0 {
		whole++
	}
	return whole
}
