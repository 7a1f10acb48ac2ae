package history

import (
	"strconv"
	"time"
)

// Moment is a point in a server's history: a revision such as "1042", an age such as "10m" or "2d", or a time in
// the form of RFC 3339. A change that was made at a Moment counts as before it. The empty Moment names no point.
type Moment string

// AtRevision returns the Moment just after the change with a revision.
func AtRevision(revision int64) Moment { return Moment(strconv.FormatInt(revision, 10)) }

// AtTime returns the Moment of a time.
func AtTime(t time.Time) Moment { return Moment(t.UTC().Format(time.RFC3339Nano)) }
