package store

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
