package store

import (
	"context"
	"iter"
	"slices"
)

// ReadBytes bounds every read of the log: Changes and the reads of History take no further record once their values,
// and the previous values that go with them, reach it. So only an empty result means that there are no more.
const ReadBytes = 2 << 20

// Span selects the records with After < Revision <= Through.
type Span struct {
	After, Through int64
	// Collection, if set, narrows the span to one collection and fills in Record.Previous.
	Collection *Collection
	// Limit, if positive, is the most records to return.
	Limit int
}

// HistoryQuery selects records of one name.
type HistoryQuery struct {
	Resource, Namespace, Name string
	// Through is the last revision to return, and Limit the most records.
	Through int64
	Limit   int
}

// LinkPrevious fills in Previous for consecutive records of one collection, given
// the earlier ones that they replaced. It returns false if one of those is missing.
func LinkPrevious(records, earlier []Record) bool {
	latest := make(map[Key]Record, len(earlier))
	for _, record := range earlier {
		latest[record.Key] = record
	}
	for i, record := range records {
		if record.Op != Created {
			previous, found := latest[record.Key]
			if !found {
				return false
			}
			records[i].Previous = &previous
		}
		latest[record.Key] = record
	}
	return true
}

// Backward yields the records that a query selects and all earlier ones of its name, the latest first.
// It calls history, which is Store.History, for query.Limit of them at a time.
func Backward(
	ctx context.Context,
	history func(context.Context, HistoryQuery) ([]Record, error),
	query HistoryQuery,
) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for query := query; ; {
			records, err := history(ctx, query)
			if err != nil {
				yield(Record{}, err)
			}
			if err != nil || len(records) == 0 {
				return
			}
			for _, record := range slices.Backward(records) {
				if !yield(record, nil) {
					return
				}
			}
			query.Through = records[0].Revision - 1
		}
	}
}
