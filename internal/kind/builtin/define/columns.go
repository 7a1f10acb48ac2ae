package define

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
)

// Unset is the cell of an optional field that has no value.
const Unset = "<unset>"

// PhaseOrTerminating returns the phase, unless the object is being deleted.
func PhaseOrTerminating(obj metav1.Object, phase string) string {
	if obj.GetDeletionTimestamp() != nil {
		return "Terminating"
	}
	return phase
}

// Column is one column of kubectl get.
type Column[T any] struct {
	metav1.TableColumnDefinition
	Cell func(obj *T) any
}

// TextColumn returns a column of strings.
func TextColumn[T any](name string, cell func(*T) string) Column[T] {
	return Column[T]{metav1.TableColumnDefinition{Name: name, Type: "string"}, func(obj *T) any { return cell(obj) }}
}

// TimedColumn returns a column of strings, whose cells are each a string or a kind.Age.
func TimedColumn[T any](name string, cell func(*T) any) Column[T] {
	return Column[T]{metav1.TableColumnDefinition{Name: name, Type: "string"}, cell}
}

// IntColumn returns a column of integers.
func IntColumn[T any, N int | int32](name string, cell func(*T) N) Column[T] {
	return Column[T]{
		metav1.TableColumnDefinition{Name: name, Type: "integer"}, func(obj *T) any { return int64(cell(obj)) },
	}
}

// Wide moves a column to kubectl get -o wide.
func (c Column[T]) Wide() Column[T] {
	c.Priority = 1
	return c
}

// WithType changes the type that a column declares, and leaves its cells as they are.
func (c Column[T]) WithType(jsonType string) Column[T] {
	c.Type = jsonType
	return c
}

func metadataOf[T any](obj *T) metav1.Object { return any(obj).(metav1.Object) }

// NameColumn shows the object's name.
func NameColumn[T any]() Column[T] {
	c := TextColumn("Name", func(obj *T) string { return metadataOf(obj).GetName() })
	c.Format, c.Description = "name", metav1.ObjectMeta{}.SwaggerDoc()["name"]
	return c
}

// AgeColumn shows the time since the object's creation.
func AgeColumn[T any]() Column[T] {
	c := TimedColumn("Age", func(obj *T) any { return Age(metadataOf(obj).GetCreationTimestamp()) })
	c.Description = metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"]
	return c
}

// CreatedColumn shows the time of the object's creation.
func CreatedColumn[T any]() Column[T] {
	c := TextColumn("Created At", func(obj *T) string {
		return metadataOf(obj).GetCreationTimestamp().UTC().Format(time.RFC3339)
	})
	c.Type, c.Description = "date", metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"]
	return c
}

// Age returns the cell that shows the time since t.
func Age(t metav1.Time) kind.Age { return kind.Age{Since: t} }

// WithNameAndAge returns the usual layout: the name, the given columns, the age, and then the wide ones.
func WithNameAndAge[T any](columns ...Column[T]) []Column[T] {
	all := []Column[T]{NameColumn[T]()}
	for len(columns) > 0 && columns[0].Priority == 0 {
		all, columns = append(all, columns[0]), columns[1:]
	}
	return append(append(all, AgeColumn[T]()), columns...)
}

func tableOf[T any](
	columns []Column[T], conditionsOf func(*T) []metav1.TableRowCondition,
) func(context.Context, []kind.Object) (*metav1.Table, error) {
	if columns == nil {
		columns = WithNameAndAge[T]()
	}
	definitions := make([]metav1.TableColumnDefinition, len(columns))
	for i, c := range columns {
		definitions[i] = c.TableColumnDefinition
	}
	return func(_ context.Context, objects []kind.Object) (*metav1.Table, error) {
		table := &metav1.Table{ColumnDefinitions: definitions, Rows: make([]metav1.TableRow, len(objects))}
		for i, obj := range objects {
			table.Rows[i].Cells = make([]any, len(columns))
			for j, c := range columns {
				table.Rows[i].Cells[j] = c.Cell(As[T](obj))
			}
			if conditionsOf != nil {
				table.Rows[i].Conditions = conditionsOf(As[T](obj))
			}
		}
		return table, nil
	}
}

// None is the cell of an empty list or text.
const None = "<none>"

// OrNone returns text, or None if it is empty.
func OrNone(text string) string { return cmp.Or(text, None) }

// ValueOr formats an optional value, and returns absent for nil.
func ValueOr[T any](value *T, absent string) string {
	if value == nil {
		return absent
	}
	return fmt.Sprint(*value)
}

// JoinFunc lists something of each item, with commas.
func JoinFunc[T any](items []T, describe func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(item)
	}
	return strings.Join(texts, ",")
}

// JoinFirstFew lists at most three texts, and counts the rest.
func JoinFirstFew(texts []string, empty string) string {
	const shown = 3
	if len(texts) > shown {
		return fmt.Sprintf("%s + %d more...", strings.Join(texts[:shown], ","), len(texts)-shown)
	}
	return cmp.Or(strings.Join(texts, ","), empty)
}

// BoolColumn returns a column of booleans.
func BoolColumn[T any](name string, cell func(*T) bool) Column[T] {
	return Column[T]{metav1.TableColumnDefinition{Name: name, Type: "boolean"}, func(obj *T) any { return cell(obj) }}
}

// NameAndCreation is the layout of the kinds that show only when they were made.
func NameAndCreation[T any]() []Column[T] { return []Column[T]{NameColumn[T](), CreatedColumn[T]()} }
