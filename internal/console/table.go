package console

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/query"
)

const (
	tableType   = jsonType + ";as=Table;g=meta.k8s.io;v=v1"
	namePath    = ".metadata.name"
	rowsInAPage = 50
	longestCell = 1 << 10
)

// table is a page of a kind's objects, with the columns that kubectl prints.
type table struct {
	Kind     kind        `json:"kind"`
	Columns  []column    `json:"columns"`
	Rows     []row       `json:"rows"`
	Continue string      `json:"continue,omitempty"`
	Plan     *query.Plan `json:"plan,omitempty"`
}

type column struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// SortBy is the column's field. It is empty for one that the server computes.
	SortBy string `json:"sortBy,omitempty"`
	// Wide is set for a column that kubectl prints only with -o wide.
	Wide bool `json:"wide,omitempty"`
}

type row struct {
	Namespace   string   `json:"namespace,omitempty"`
	Name        string   `json:"name"`
	Cells       []string `json:"cells"`
	Terminating bool     `json:"terminating,omitempty"`
}

// selection returns the conditions of a call, without an order or a page.
func (x *call) selection(k kind) query.Query {
	return query.Query{
		Resource:      k.address(),
		Namespace:     k.scope(x.query.Get("namespace")),
		Where:         strings.TrimSpace(x.query.Get("where")),
		LabelSelector: x.query.Get("labels"),
	}
}

func (x *call) readTable(ctx context.Context) (*table, error) {
	k, err := x.findKind(ctx, x.query.Get("resource"))
	if err != nil {
		return nil, err
	}
	found, err := x.fetchTable(ctx, k)
	if err != nil {
		return nil, err
	}
	page := &table{Kind: k, Columns: []column{}, Rows: []row{}, Continue: found.Continue, Plan: found.Plan}
	paths := x.columnPaths(ctx, k)
	for _, defined := range found.ColumnDefinitions {
		page.Columns = append(page.Columns, column{
			Name: defined.Name, Description: defined.Description, SortBy: paths[defined.Name], Wide: defined.Priority > 0,
		})
	}
	for _, given := range found.Rows {
		page.Rows = append(page.Rows, rowOf(given))
	}
	return page, nil
}

// fetchTable makes a query only where a list will not do, so that tables work on any server.
func (x *call) fetchTable(ctx context.Context, k kind) (*query.TablePage, error) {
	asked := x.selection(k)
	asked.SortBy, asked.Reverse = x.query.Get("sortBy"), x.flag("reverse")
	// Within one namespace, names are in the order of a list, which takes no scan.
	if asked.SortBy == namePath && (asked.Namespace != "" || !k.Namespaced) {
		asked.SortBy = ""
	}
	asked.Limit, asked.Continue = rowsInAPage, x.query.Get("continue")
	if asked.Where == "" && asked.SortBy == "" && !asked.Reverse {
		return fetchAs[query.TablePage](ctx, k.collection(x.api.Get(), asked.Namespace).SetHeader("Accept", tableType).
			Param("limit", strconv.Itoa(rowsInAPage)).
			Param("continue", asked.Continue).
			Param("labelSelector", asked.LabelSelector))
	}
	queries, err := query.New(x.config)
	if err != nil {
		return nil, err
	}
	return queries.Table(ctx, asked)
}

// rowOf leaves out the row's metadata, where an annotation can hold a Secret's values.
func rowOf(given metav1.TableRow) row {
	metadata := gjson.GetBytes(given.Object.Raw, "metadata")
	made := row{
		Namespace:   metadata.Get("namespace").Str,
		Name:        metadata.Get("name").Str,
		Terminating: metadata.Get("deletionTimestamp").Str != "",
		Cells:       make([]string, len(given.Cells)),
	}
	for i, value := range given.Cells {
		if value != nil {
			made.Cells[i] = printable.Shorten(fmt.Sprint(value), longestCell)
		}
	}
	return made
}

// columnPaths returns the fields of the columns, by name. A Table does not have them, so they come from the CRD.
// A built-in kind has none, and a caller may lack the right to read one; either leaves the common columns.
func (x *call) columnPaths(ctx context.Context, k kind) map[string]string {
	const created = ".metadata.creationTimestamp"
	paths := map[string]string{"Name": namePath, "Age": created, "Created At": created}
	if !strings.Contains(k.Group, ".") {
		return paths
	}
	definition, err := fetch(ctx, x.api.Get().
		AbsPath("/apis/apiextensions.k8s.io/v1").Resource("customresourcedefinitions").Name(k.Resource))
	if err != nil {
		return paths
	}
	for _, version := range gjson.GetBytes(definition, "spec.versions").Array() {
		if version.Get("name").Str != k.Version {
			continue
		}
		for _, declared := range version.Get("additionalPrinterColumns").Array() {
			name := declared.Get("name").Str
			delete(paths, name)
			if path, err := fieldpath.Parse(declared.Get("jsonPath").Str); err == nil {
				paths[name] = path.String()
			}
		}
	}
	return paths
}
