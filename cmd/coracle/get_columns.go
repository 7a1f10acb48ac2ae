package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/internal/printable"
)

// columnPrinter prints Tables one after another as one. A column keeps its width from one to the next, or grows.
type columnPrinter struct {
	out                 io.Writer
	wide, withNamespace bool
	// headed is set once the names of the columns are printed, or if they are not wanted.
	headed bool
	widths []int
}

// print prints the rows of a Table. A watch gives its event, which is then the first column.
func (p *columnPrinter) print(table *metav1.Table, event watch.EventType) error {
	if len(table.Rows) == 0 {
		return nil
	}
	var lines [][]string
	if !p.headed {
		names := make([]any, len(table.ColumnDefinitions))
		for i, column := range table.ColumnDefinitions {
			names[i] = strings.ToUpper(column.Name)
		}
		lines, p.headed = append(lines, p.cells(table, event, "EVENT", "NAMESPACE", names)), true
	}
	for _, row := range table.Rows {
		namespace := gjson.GetBytes(row.Object.Raw, "metadata.namespace").Str
		lines = append(lines, p.cells(table, event, string(event), namespace, row.Cells))
	}
	return p.write(lines)
}

// cells returns the texts of one line, and widens the columns for them.
func (p *columnPrinter) cells(table *metav1.Table, event watch.EventType, eventText, namespace string, values []any) []string {
	var texts []string
	if event != "" {
		texts = append(texts, fmt.Sprintf("%-*s", len(watch.Modified), printable.Text(eventText)))
	}
	if p.withNamespace {
		texts = append(texts, printable.Text(namespace))
	}
	for i, value := range values[:min(len(values), len(table.ColumnDefinitions))] {
		switch {
		case table.ColumnDefinitions[i].Priority > 0 && !p.wide:
		case value == nil:
			texts = append(texts, "")
		default:
			texts = append(texts, printable.Text(fmt.Sprint(value)))
		}
	}
	// One long cell must not pad every line to its length.
	const widest = 253
	for i, text := range texts {
		if i == len(p.widths) {
			p.widths = append(p.widths, 0)
		}
		p.widths[i] = max(p.widths[i], min(utf8.RuneCountInString(text), widest))
	}
	return texts
}

func (p *columnPrinter) write(lines [][]string) error {
	out := bufio.NewWriter(p.out)
	for _, texts := range lines {
		var line []byte
		for i, text := range texts {
			line = fmt.Appendf(line, "%-*s   ", p.widths[i], text)
		}
		if _, err := fmt.Fprintln(out, strings.TrimRight(string(line), " ")); err != nil {
			return err
		}
	}
	return out.Flush()
}
