package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/jsonyaml"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/query"
)

func (r *getRun) printCount(ctx context.Context) error {
	count, err := r.client.Count(ctx, r.query)
	if err != nil {
		return err
	}
	r.notePlan(count.Plan)
	if !r.explain {
		count.Plan = nil
	}
	if r.format == "json" || r.format == "yaml" {
		return r.printDocument(count)
	}
	_, err = fmt.Fprintln(r.command.OutOrStdout(), count.Count)
	return err
}

func (r *getRun) printDocument(value any) error {
	if r.format == "json" {
		return writeIndented(r.command.OutOrStdout(), value)
	}
	text, err := jsonyaml.Marshal(value)
	if err == nil {
		_, err = r.command.OutOrStdout().Write(text)
	}
	return err
}

// listSyntax is how a format writes a List a piece at a time. The ends take the resourceVersion.
type listSyntax struct {
	start, separator, end, emptyEnd string
	item                            func(object []byte) ([]byte, error)
}

func jsonListSyntax() listSyntax {
	const rest = "],\n  \"kind\": \"List\",\n  \"metadata\": {\n    \"resourceVersion\": %q\n  }\n}\n"
	return listSyntax{
		start: "{\n  \"apiVersion\": \"v1\",\n  \"items\": [", separator: ",", end: "\n  " + rest, emptyEnd: rest,
		item: func(object []byte) ([]byte, error) {
			indented := bytes.NewBufferString("\n    ")
			err := json.Indent(indented, printable.JSON(object), "    ", "  ")
			return indented.Bytes(), err
		},
	}
}

func yamlListSyntax() listSyntax {
	const rest = "\nkind: List\nmetadata:\n  resourceVersion: %q\n"
	return listSyntax{
		start: "apiVersion: v1\nitems:", end: rest, emptyEnd: " []" + rest,
		item: func(object []byte) ([]byte, error) {
			text, err := jsonyaml.Convert(fmt.Appendf(nil, "[%s]", object))
			return append([]byte("\n"), bytes.TrimSuffix(text, []byte("\n"))...), err
		},
	}
}

// printObjects prints a List, as kubectl does, and holds one page at a time.
func (r *getRun) printObjects(ctx context.Context) error {
	syntax := jsonListSyntax()
	if r.format == "yaml" {
		syntax = yamlListSyntax()
	}
	out, lead := bufio.NewWriter(r.command.OutOrStdout()), syntax.start
	version, total, err := r.eachObject(ctx, func(object json.RawMessage) error {
		text, err := syntax.item(object)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s%s", lead, text)
		}
		lead = syntax.separator
		return err
	})
	switch {
	case err != nil:
	case total == 0:
		_, err = fmt.Fprintf(out, syntax.start+syntax.emptyEnd, version)
	default:
		_, err = fmt.Fprintf(out, syntax.end, version)
	}
	return errors.Join(err, out.Flush())
}

// nameOfObject returns KIND.GROUP/NAME, as kubectl's -o name does.
func (r *getRun) nameOfObject(object []byte) string {
	typeName := strings.ToLower(gjson.GetBytes(object, "kind").Str)
	if r.query.Resource.Group != "" {
		typeName += "." + r.query.Resource.Group
	}
	return printable.Text(typeName + "/" + gjson.GetBytes(object, "metadata.name").Str)
}

func (r *getRun) printNames(ctx context.Context) error {
	out := bufio.NewWriter(r.command.OutOrStdout())
	_, _, err := r.eachObject(ctx, func(object json.RawMessage) error {
		_, err := fmt.Fprintln(out, r.nameOfObject(object))
		return err
	})
	return errors.Join(err, out.Flush())
}

func (r *getRun) newColumnPrinter() *columnPrinter {
	return &columnPrinter{
		out: r.command.OutOrStdout(), wide: r.format == "wide", withNamespace: r.allNamespaces, headed: r.noHeaders,
	}
}

func (r *getRun) printColumns(ctx context.Context) error {
	printer := r.newColumnPrinter()
	total, err := r.eachPage(func(next query.Query) (metav1.ListMeta, *query.Plan, int, error) {
		page, err := r.client.Table(ctx, next)
		if err != nil {
			return metav1.ListMeta{}, nil, 0, err
		}
		return page.ListMeta, page.Plan, len(page.Rows), printer.print(&page.Table, "")
	})
	if err == nil && total == 0 {
		where := ""
		if r.query.Namespace != "" {
			where = " in the namespace " + printable.Text(r.query.Namespace)
		}
		r.command.PrintErrf("No %s match%s.\n", printable.Text(r.query.Resource.Resource), where)
	}
	return err
}

func (r *getRun) printChanges(ctx context.Context) error {
	if r.format == "" || r.format == "wide" {
		return r.printChangedRows(ctx)
	}
	for event, err := range query.Watch[json.RawMessage](ctx, r.client, r.query) {
		if err == nil {
			err = r.printEvent(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *getRun) printEvent(event query.Event[json.RawMessage]) error {
	out := r.command.OutOrStdout()
	switch r.format {
	case "name":
		_, err := fmt.Fprintln(out, printable.Text(string(event.Type)), r.nameOfObject(event.Object))
		return err
	case "yaml":
		if _, err := fmt.Fprintln(out, "---"); err != nil {
			return err
		}
	}
	return r.printDocument(event)
}

func (r *getRun) printChangedRows(ctx context.Context) error {
	printer := r.newColumnPrinter()
	for event, err := range r.client.WatchTable(ctx, r.query) {
		if err == nil {
			err = printer.print(&event.Object, event.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
