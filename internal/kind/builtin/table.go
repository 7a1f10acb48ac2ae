package builtin

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
)

// column is one column of kubectl get.
type column[T any] struct {
	metav1.TableColumnDefinition
	cell func(obj *T) any
}

func text[T any](name string, cell func(*T) string) column[T] {
	return column[T]{metav1.TableColumnDefinition{Name: name, Type: "string"}, func(obj *T) any { return cell(obj) }}
}

func count[T any, N int | int32](name string, cell func(*T) N) column[T] {
	return column[T]{metav1.TableColumnDefinition{Name: name, Type: "integer"}, func(obj *T) any { return int64(cell(obj)) }}
}

// wide moves a column to kubectl get -o wide.
func (c column[T]) wide() column[T] {
	c.Priority = 1
	return c
}

func (c column[T]) typed(jsonType string) column[T] {
	c.Type = jsonType
	return c
}

func metadataOf[T any](obj *T) metav1.Object { return any(obj).(metav1.Object) }

func nameColumn[T any]() column[T] {
	c := text("Name", func(obj *T) string { return metadataOf(obj).GetName() })
	c.Format, c.Description = "name", metav1.ObjectMeta{}.SwaggerDoc()["name"]
	return c
}

func ageColumn[T any]() column[T] {
	c := text("Age", func(obj *T) string { return since(metadataOf(obj).GetCreationTimestamp()) })
	c.Description = metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"]
	return c
}

func createdColumn[T any]() column[T] {
	c := text("Created At", func(obj *T) string { return metadataOf(obj).GetCreationTimestamp().UTC().Format(time.RFC3339) })
	c.Type, c.Description = "date", metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"]
	return c
}

func since(t metav1.Time) string { return metatable.ConvertToHumanReadableDateType(t) }

// aged returns the usual layout: the name, the given columns, the age, and then the wide ones.
func aged[T any](columns ...column[T]) []column[T] {
	all := []column[T]{nameColumn[T]()}
	for len(columns) > 0 && columns[0].Priority == 0 {
		all, columns = append(all, columns[0]), columns[1:]
	}
	return append(append(all, ageColumn[T]()), columns...)
}

func tableOf[T any](columns []column[T]) func(context.Context, []kind.Object) (*metav1.Table, error) {
	if columns == nil {
		columns = aged[T]()
	}
	return func(_ context.Context, objects []kind.Object) (*metav1.Table, error) {
		table := &metav1.Table{Rows: make([]metav1.TableRow, len(objects))}
		for _, c := range columns {
			table.ColumnDefinitions = append(table.ColumnDefinitions, c.TableColumnDefinition)
			for i, obj := range objects {
				table.Rows[i].Cells = append(table.Rows[i].Cells, c.cell(as[T](obj)))
			}
		}
		return table, nil
	}
}

const none = "<none>"

func orNone(text string) string { return cmp.Or(text, none) }

func valueOr[T any](value *T, absent string) string {
	if value == nil {
		return absent
	}
	return fmt.Sprint(*value)
}

// joined lists something of each item, with commas.
func joined[T any](items []T, describe func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(item)
	}
	return strings.Join(texts, ",")
}

// firstFew lists at most three texts, and counts the rest.
func firstFew(texts []string, empty string) string {
	const shown = 3
	if len(texts) > shown {
		return fmt.Sprintf("%s + %d more...", strings.Join(texts[:shown], ","), len(texts)-shown)
	}
	return cmp.Or(strings.Join(texts, ","), empty)
}

func flag[T any](name string, cell func(*T) bool) column[T] {
	return column[T]{metav1.TableColumnDefinition{Name: name, Type: "boolean"}, func(obj *T) any { return cell(obj) }}
}

// dated is the layout of the kinds that show only when they were made.
func dated[T any]() []column[T] { return []column[T]{nameColumn[T](), createdColumn[T]()} }
