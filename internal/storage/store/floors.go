package store

// Floors are the oldest revisions at which the collections can be read. See Index.
//
// A built-in collection keeps its own floor even when its last record has gone. Events, Leases and churn leave history
// early, and would otherwise raise Others, and so end the past of every collection that is empty or new.
type Floors struct {
	Known map[Collection]int64
	// Others is the floor of the collections that are not known.
	Others int64
}
