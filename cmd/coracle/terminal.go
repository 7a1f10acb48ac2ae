package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/coracle/coracle/internal/printable"
)

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// confirm asks whether to go on, and reports whether the answer is yes.
func confirm(ctx context.Context, command *cobra.Command) bool {
	command.PrintErr("Go on? [y/N] ")
	answers := make(chan string, 1)
	// A read of standard input cannot be cancelled. If nobody answers, this ends with the process.
	go func() {
		answer, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		answers <- answer
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return true
	}
	if !strings.HasSuffix(answer, "\n") {
		command.PrintErrln()
	}
	return false
}

// printTable prints rows in aligned columns. A tab in a cell does not start another.
func printTable(out io.Writer, rows [][]string, emptyCell string) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(printable.Text(strings.ReplaceAll(cell, "\t", `\t`)), emptyCell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}
