package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

// tabulateBytes is how much of a list's JSON is decoded at a time, to make rows of it.
const tabulateBytes = 128 << 10

// tabulate returns a Table with a row for each object. The rows do not carry their objects yet.
func (p *presenter) tabulate(ctx context.Context, items ...[]byte) (*metav1.Table, error) {
	k := p.request.Kind
	rules, err := k.Rules.Get()
	if err != nil {
		return nil, err
	}
	objects := make([]kind.Object, len(items))
	for i, item := range items {
		objects[i], err = p.decode(item)
		if err != nil {
			return nil, err
		}
	}
	convert := rules.Table
	if k.TypeOf(p.request.Subresource) != k.GroupVersionKind {
		convert = kind.ScaleTable
	}
	table, err := convert(ctx, objects)
	if err != nil {
		return nil, err
	}
	table.SetGroupVersionKind(p.as)
	if table.Rows == nil {
		table.Rows = []metav1.TableRow{}
	}
	for i := range table.Rows {
		table.Rows[i].Object = runtime.RawExtension{}
	}
	return table, nil
}

// rowObject returns what a row carries of its object.
func (p *presenter) rowObject(item []byte) runtime.RawExtension {
	switch p.include {
	case metav1.IncludeNone:
		return runtime.RawExtension{}
	case metav1.IncludeObject:
		return runtime.RawExtension{Raw: item}
	default:
		return runtime.RawExtension{Raw: p.metadataOf(item)}
	}
}

// tableOfOne returns the Table of one object. Its row does not carry the object yet.
func (p *presenter) tableOfOne(ctx context.Context, item []byte) (*metav1.Table, error) {
	table, err := p.tabulate(ctx, item)
	if err != nil {
		return nil, err
	}
	table.ListMeta = metav1.ListMeta{ResourceVersion: gjson.GetBytes(item, "metadata.resourceVersion").Str}
	return table, nil
}

// sendTable streams a list as a Table.
func (x *exchange) sendTable(ctx context.Context, p *presenter, list *verbs.List) error {
	empty, err := p.tabulate(ctx)
	if err != nil {
		return err
	}
	empty.ListMeta = list.ListMeta
	outline, err := json.Marshal(empty)
	if err != nil {
		return err
	}
	rows := func(add func(...[]byte) error) error {
		var batch [][]byte
		size := 0
		err := list.Items(ctx, func(item []byte) error {
			batch = append(batch, item)
			size += len(item)
			if size < tabulateBytes {
				return nil
			}
			full := batch
			batch, size = nil, 0
			return p.addRows(ctx, full, add)
		})
		if err != nil {
			return err
		}
		return p.addRows(ctx, batch, add)
	}
	return x.sendArray(arrayDocument{outline: withPlan(outline, list), key: "rows", elements: rows, size: unknownSize})
}

func (p *presenter) addRows(ctx context.Context, items [][]byte, add func(...[]byte) error) error {
	table, err := p.tabulate(ctx, items...)
	if err != nil {
		return err
	}
	for i := range table.Rows {
		table.Rows[i].Object = p.rowObject(items[i])
	}
	return addValues(ctx, table.Rows, add)
}

// tableEvent returns the pieces of the Table in a watch's event. All watchers share the row's object. They share its
// cells only during the second after the commit, as cells show ages.
func (p *presenter) tableEvent(ctx context.Context, item verbs.Item) ([][]byte, error) {
	withColumns := !p.columnsSent
	encodeCells := func(data []byte) ([]byte, error) {
		table, err := p.tableOfOne(ctx, data)
		if err != nil {
			return nil, err
		}
		if !withColumns {
			table.ColumnDefinitions = nil
		}
		return json.Marshal(table)
	}
	var cells []byte
	var err error
	switch {
	case !item.CommittedWithin(time.Second):
		cells, err = encodeCells(item.JSON)
	case withColumns:
		cells, err = item.Encoded("columns and cells in "+p.as.Version, encodeCells)
	default:
		cells, err = item.Encoded("cells in "+p.as.Version, encodeCells)
	}
	if err != nil {
		return nil, err
	}
	p.columnsSent = true
	// The object is the last member of the last row.
	const noObject, closing = "null", "}]}"
	head, found := bytes.CutSuffix(cells, []byte(noObject+closing))
	if !found {
		return nil, errors.New("the Table of an event has no row")
	}
	object, err := item.Encoded("row object "+string(p.include)+" in "+p.as.Version, func(data []byte) ([]byte, error) {
		return json.Marshal(p.rowObject(data))
	})
	return [][]byte{head, object, []byte(closing)}, err
}
