package main

import (
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/moment"
)

func listKeysCommand() *cobra.Command {
	var client usersClient
	command := &cobra.Command{
		Use: "keys", Short: "List the trusted generations of the authority and of the token key", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var list users.KeyList
			if err := client.get(command, "keys", "", &list); err != nil {
				return err
			}
			if client.asJSON {
				return writeIndented(command.OutOrStdout(), list)
			}
			return printKeys(command.OutOrStdout(), list.Keys...)
		},
	}
	client.addFlags(command)
	return command
}

func rotateAuthorityCommand() *cobra.Command {
	command := rotateKeyCommand(auth.AuthorityKey, 30*24*time.Hour)
	command.Short = "Replace the certificate authority, and print the administrator's new kubeconfig"
	command.Long = command.Short + ".\nExisting kubeconfigs work until the overlap ends. " +
		"Run \"user rotate\" for each user before then."
	return command
}

func rotateTokenKeyCommand() *cobra.Command {
	command := rotateKeyCommand(auth.TokenKey, 24*time.Hour)
	command.Short = "Replace the key that signs service-account tokens"
	command.Long = command.Short + ".\nExisting tokens work until the overlap ends."
	return command
}

func rotateKeyCommand(name string, usualOverlap time.Duration) *cobra.Command {
	var client usersClient
	var wanted users.KeyRotation
	overlap := moment.Duration(usualOverlap)
	command := &cobra.Command{
		Use: "rotate-" + name, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			wanted.OverlapSeconds = seconds(overlap)
			return client.change(command, http.MethodPut, wanted, "keys", name)
		},
	}
	client.addFlags(command)
	command.Flags().Var(&overlap, "overlap", "how long the earlier keys stay trusted; 0 ends them at once")
	command.Flags().BoolVar(&wanted.Finish, "finish", false, "make no new key, and end the overlap now")
	command.MarkFlagsMutuallyExclusive("overlap", "finish")
	return command
}

func recoverCommand() *cobra.Command {
	var options coracle.RecoverOptions
	var asJSON jsonFlag
	command := &cobra.Command{
		Use: "recover STORE", Short: "Rotate the administrator with no credentials but the store", Args: cobra.ExactArgs(1),
		Long: "End the administrator's certificates, and print a new kubeconfig. It works for a revoked administrator too.\n" +
			"STORE is a data folder, whose server must be stopped, or a postgres:// URL, whose servers may run.",
		Example: "  coracle user recover ./coracle-data > admin.kubeconfig",
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			config, err := coracle.RecoverAdministrator(ctx, args[0], options)
			if err != nil {
				return err
			}
			result := changeResult{User: &users.User{Name: auth.AdminName, State: users.Active}}
			return result.print(command, config, asJSON)
		},
	}
	asJSON.add(command)
	command.Flags().StringVarP(&options.Server, "server", "s", "",
		"the `URL` for the kubeconfig (default that in the data folder's, or https://127.0.0.1:6443)")
	command.Flags().Var((*keyFileFlag)(&options.EncryptionKeyFile), "encryption-key-file", "the key `file` of an encrypted store")
	command.Flags().BoolVar(&options.ReplaceKeys, "replace-keys", false,
		"also replace the authority and the token key, which ends every certificate and service-account token")
	return command
}
