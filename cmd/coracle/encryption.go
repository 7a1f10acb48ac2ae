package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/printable"
)

func addEncryptionFlags(command *cobra.Command, keyFile *string, resources *[]string) {
	command.Flags().Var((*keyFileFlag)(keyFile), "encryption-key-file",
		"encrypt Secrets and credentials with the keys in this `file`: one key of 32 bytes in base64 on each line; the first encrypts")
	command.Flags().StringSliceVar(resources, "encrypt-resources", nil,
		"further `resources` to encrypt from now on, such as configmaps,widgets.example.com, or *; -NAME takes one away")
}

func addReadingKeyFlag(command *cobra.Command, keyFile *string) {
	command.Flags().Var((*keyFileFlag)(keyFile), "encryption-key-file",
		"open what is encrypted with the keys in this `file`; without it, only its checksums are checked")
}

// keyFileFlag refuses an empty path, as from a shell variable that is not set, which would leave a new store in the clear.
type keyFileFlag string

func (*keyFileFlag) Type() string     { return "string" }
func (f *keyFileFlag) String() string { return string(*f) }

func (f *keyFileFlag) Set(path string) error {
	if path == "" {
		return errors.New("want the path of a key file")
	}
	*f = keyFileFlag(path)
	return nil
}

func encryptionText(report *coracle.EncryptionReport) string {
	if report == nil {
		return ""
	}
	list := func(items []string) string { return printable.Text(strings.Join(items, ", ")) }
	var text string
	if report.Key != "" {
		text = fmt.Sprintf("Encrypted with the key %s: the credentials, %s.\n", printable.Text(report.Key), list(report.Resources))
	}
	if report.Finished {
		text += "The store needs no other key.\n"
	} else {
		text += fmt.Sprintf("A change of the encryption has not finished; start a server with the key file. Keys needed: %s.\n",
			list(report.NeededKeys))
	}
	if !report.Opened {
		text += "Without --encryption-key-file, encrypted records were checked only against their checksums, " +
			"and encrypted credentials not at all.\n"
	}
	return text
}
