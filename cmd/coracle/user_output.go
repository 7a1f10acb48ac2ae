package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/printable"
)

// changeResult is what a command that changes a user or a key prints.
type changeResult struct {
	User       *users.User `json:"user,omitempty"`
	Key        *users.Key  `json:"key,omitempty"`
	Kubeconfig string      `json:"kubeconfig,omitempty"`
	Notes      []string    `json:"notes,omitempty"`
}

// print puts a kubeconfig, if one was issued, alone on standard output. The summary then goes to standard error.
func (r changeResult) print(command *cobra.Command, issued *rest.Config, asJSON jsonFlag) error {
	out := command.OutOrStdout()
	if issued != nil {
		data, err := kubeconfig.MarshalFor(r.User.Name, r.User.Namespace, issued)
		if err != nil {
			return err
		}
		r.Kubeconfig = string(data)
		if issued.Insecure {
			r.Notes = append(r.Notes, "like yours, the kubeconfig does not verify the server's certificate")
		}
	}
	if asJSON {
		return writeIndented(out, r)
	}
	if issued != nil {
		if _, err := io.WriteString(out, printable.Lines(r.Kubeconfig)); err != nil {
			return fmt.Errorf("the change was made, but its kubeconfig is lost; rotate the user for another: %w", err)
		}
		out = command.ErrOrStderr()
	}
	var summary strings.Builder
	if r.User != nil {
		summary.WriteString(printable.Text(summarizeUser(*r.User)) + "\n")
	}
	for _, note := range r.Notes {
		summary.WriteString("Note: " + printable.Text(note) + "\n")
	}
	if _, err := io.WriteString(out, summary.String()); err != nil || r.Key == nil {
		return err
	}
	return printKeys(out, *r.Key)
}

func summarizeUser(u users.User) string {
	if u.State == users.Revoked {
		return fmt.Sprintf("Revoked %q.", u.Name)
	}
	summary := fmt.Sprintf("Issued a kubeconfig for %q", u.Name)
	if u.Role != "" {
		summary += ", who is " + describeRole(u)
	}
	if !u.Expires.IsZero() {
		summary += ". It works until " + timeCell(u.Expires)
	}
	return summary + "."
}

func describeRole(u users.User) string {
	if u.Role == "" {
		return ""
	}
	return u.Role + " in " + cmp.Or(u.Namespace, "all namespaces")
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func printUsers(out io.Writer, list []users.User) error {
	rows := [][]string{{"NAME", "STATE", "GROUPS", "ROLE", "EXPIRES", "ISSUED BY"}}
	for _, u := range list {
		state := string(u.State)
		if u.OldAuthority {
			state += " (old authority)"
		}
		rows = append(rows, []string{u.Name, state, strings.Join(u.Groups, ","), describeRole(u), timeCell(u.Expires), u.IssuedBy})
	}
	return printTable(out, rows, "-")
}

func printKeys(out io.Writer, keys ...users.Key) error {
	rows := [][]string{{"KEY", "GENERATION", "CREATED", "USE"}}
	for _, key := range keys {
		for _, generation := range key.Generations {
			use := "signs"
			if !generation.Until.IsZero() {
				use = "trusted until " + timeCell(generation.Until)
			}
			rows = append(rows, []string{key.Name, generation.ID, timeCell(generation.Created), use})
		}
	}
	return printTable(out, rows, "-")
}
