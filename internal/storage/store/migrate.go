package store

import (
	"log/slog"
	"time"
)

// Format is the stored format that this build writes.
const Format = 2

// Upgrade returns content of any earlier format in the current one. It is the whole meaning of a
// migration: a store exports its old tables, and imports the result into new ones, as a copy does.
func Upgrade(content Content) Content {
	// steps[i] takes format i+1 to the next.
	steps := []func(Content) Content{fromFormat1}
	for _, step := range steps[max(content.Format, 1)-1:] {
		content = step(content)
	}
	content.Format = Format
	return bridgeGaps(content)
}

// fromFormat1 derives what format 2 added.
func fromFormat1(content Content) Content {
	// Format 1 knows of each collection only that its records are whole within the watch window.
	content.Floor = content.Position.Compacted
	rows := content.Rows
	content.Rows = func(yield func(Row, error) bool) {
		var latest time.Time
		rows(func(row Row, err error) bool {
			if row.Time.After(latest) {
				latest = row.Time
			}
			row.Time, row.Transaction = latest, row.Revision
			if row.Replaces.Revision != 0 {
				row.Replaces.Time = latest
			}
			if row.Current {
				row.Terms = TermsIn(row.Value)
			}
			return yield(row, err)
		})
	}
	return content
}

// WithProgress returns content whose rows log how far a migration has come: at its start, and then every second.
func WithProgress(content Content, log *slog.Logger) Content {
	rows, from := content.Rows, max(content.Format, 1)
	content.Rows = func(yield func(Row, error) bool) {
		var logged time.Time
		rows(func(row Row, err error) bool {
			if err == nil && time.Since(logged) >= time.Second {
				logged = time.Now()
				log.Info("migrating the store", "from", from, "to", Format, "revision", row.Revision, "of", content.Position.Revision)
			}
			return yield(row, err)
		})
	}
	return content
}
