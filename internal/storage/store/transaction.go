package store

import "context"

// TransactionEnd returns the last retained revision of the transaction that a revision belongs to. The state at any
// earlier revision of a transaction has only a part of its changes. latest must itself be the end of a transaction.
func TransactionEnd(ctx context.Context, scan Scan, revision, latest int64) (int64, error) {
	// Most transactions have one change, which a first read of one header shows.
	stretch := Stretch{After: revision, Through: latest, Limit: 1}
	for stretch.After < latest {
		headers, err := scan(ctx, stretch)
		if err != nil || len(headers) == 0 {
			return stretch.After, err
		}
		for i := range headers {
			if first := headers[i].Transaction; first == 0 || first > revision {
				return stretch.After, nil
			}
			stretch.After = headers[i].Revision
		}
		stretch.Limit = min(8*stretch.Limit, 512)
	}
	return stretch.After, nil
}
