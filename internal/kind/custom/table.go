package custom

import (
	"context"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/util/jsonpath"

	"github.com/coracle/coracle/internal/kind"
)

// tabulator makes the Tables of one version. Its JSONPaths are not safe for concurrent use.
type tabulator struct {
	convertor rest.TableConvertor
	// dates has the path of each column of dates, by the index of its cell.
	dates map[int]*jsonpath.JSONPath
}

func (v *version) table() func(context.Context, []kind.Object) (*metav1.Table, error) {
	columns := v.AdditionalPrinterColumns
	if len(columns) == 0 {
		columns = []apiextensionsv1.CustomResourceColumnDefinition{{
			Name:        "Age",
			Type:        "date",
			JSONPath:    ".metadata.creationTimestamp",
			Description: metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"],
		}}
	}
	idle := &sync.Pool{New: func() any { return newTabulator(columns) }}
	return func(ctx context.Context, objects []kind.Object) (*metav1.Table, error) {
		t := idle.Get().(*tabulator)
		defer idle.Put(t)
		return t.tabulate(ctx, objects)
	}
}

func newTabulator(columns []apiextensionsv1.CustomResourceColumnDefinition) *tabulator {
	// If a path does not parse, the convertor still has the columns before it, as kube-apiserver serves them.
	convertor, _ := tableconvertor.New(columns)
	t := &tabulator{convertor: convertor, dates: map[int]*jsonpath.JSONPath{}}
	for i, column := range columns {
		path := jsonpath.New(column.Name).AllowMissingKeys(true)
		if path.Parse("{"+column.JSONPath+"}") != nil {
			break
		}
		if column.Type == "date" {
			t.dates[1+i] = path // the name comes first
		}
	}
	return t
}

func (t *tabulator) tabulate(ctx context.Context, objects []kind.Object) (*metav1.Table, error) {
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(objects))}
	for i, obj := range objects {
		list.Items[i].Object = content(obj)
	}
	table, err := t.convertor.ConvertToTable(ctx, list, nil)
	if err != nil {
		return nil, err
	}
	// The convertor gives a date's age as text, which would be outdated in a second.
	for i, obj := range objects {
		for cell, path := range t.dates {
			if since, found := dateAt(path, content(obj)); found {
				table.Rows[i].Cells[cell] = kind.Age{Since: since}
			}
		}
	}
	return table, nil
}

func dateAt(path *jsonpath.JSONPath, object map[string]any) (date metav1.Time, found bool) {
	results, err := path.FindResults(object)
	if err != nil || len(results) == 0 || len(results[0]) == 0 {
		return date, false
	}
	text, isText := results[0][0].Interface().(string)
	if !isText || date.UnmarshalQueryParameter(text) != nil {
		return date, false
	}
	return date, true
}
