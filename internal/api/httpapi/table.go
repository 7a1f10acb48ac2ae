package httpapi

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

// tabulate returns a Table with a row for each object.
func (p *presenter) tabulate(ctx context.Context, objects ...kind.Object) (*metav1.Table, error) {
	k := p.request.Kind
	if k.TypeOf(p.request.Subresource) != k.GroupVersionKind {
		return kind.ScaleTable(ctx, objects)
	}
	rules, err := k.Rules.Get()
	if err != nil {
		return nil, err
	}
	return rules.Table(ctx, objects)
}

// tableOutline returns a Table without rows. It has the columns only the first time.
func (p *presenter) tableOutline(ctx context.Context, meta metav1.ListMeta) ([]byte, error) {
	outline := &metav1.Table{ListMeta: meta, Rows: []metav1.TableRow{}}
	outline.SetGroupVersionKind(p.as)
	if !p.columnsSent {
		empty, err := p.tabulate(ctx)
		if err != nil {
			return nil, err
		}
		outline.ColumnDefinitions, p.columnsSent = empty.ColumnDefinitions, true
	}
	return json.Marshal(outline)
}

// tableOfOne returns the pieces of the Table of one object.
func (p *presenter) tableOfOne(ctx context.Context, item verbs.Item) ([][]byte, error) {
	row, err := p.appendRow(ctx, nil, item, math.MaxInt) // however large, as all watchers share it
	if err != nil {
		return nil, err
	}
	outline, err := p.tableOutline(ctx, metav1.ListMeta{
		ResourceVersion: gjson.GetBytes(item.JSON, "metadata.resourceVersion").Str,
	})
	if err != nil {
		return nil, err
	}
	head, tail := arrayDocument{outline: outline, key: "rows"}.split()
	return slices.Concat([][]byte{head}, row, [][]byte{tail}), nil
}

// sendTable streams a list as a Table.
func (x *exchange) sendTable(ctx context.Context, p *presenter, list *verbs.List) error {
	outline, err := p.tableOutline(ctx, list.ListMeta)
	if err != nil {
		return err
	}
	rows := func(add func(...[]byte) error) error {
		var pieces [][]byte
		return list.EachItem(ctx, func(item verbs.Item) (err error) {
			// A CRD can have any number of wide columns, and the cache cannot evict what a list holds.
			const allowance = 1 << 10
			if pieces, err = p.appendRow(ctx, pieces[:0], item, len(item.JSON)+allowance); err != nil {
				return err
			}
			return add(pieces...)
		})
	}
	return x.sendArray(arrayDocument{outline: withPlan(outline, list), key: "rows", elements: rows, size: unknownSize})
}
