// Package moment reads the ways in which people name a point in a server's history: a revision, a time or an age.
package moment

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Moment is a point in history. At most one field is set, and the zero value names no point.
type Moment struct {
	Revision int64
	Time     time.Time
	// Age counts back from the server's clock, so that a client whose clock is wrong still gets what it asked for.
	Age time.Duration
}

// Parse reads a revision such as 1042, an age such as 10m or 1d12h, or a time such as 2026-03-01T14:30:00Z.
// A time may have a space for the T, and may lack its seconds or all of its time of day. One with no zone
// is taken to be in the given one. The empty text is the zero Moment.
func Parse(text string, zone *time.Location) (Moment, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Moment{}, nil
	}
	if revision, err := strconv.ParseUint(text, 10, 62); err == nil && revision > 0 {
		return Moment{Revision: int64(revision)}, nil
	}
	if age, err := parseDuration(text); err == nil && age > 0 {
		return Moment{Age: age}, nil
	}
	if at, ok := parseTime(text, zone); ok {
		// The stores keep times as nanoseconds since 1970.
		if at.Year() < 1970 || at.Year() > 2200 {
			return Moment{}, fmt.Errorf("%q is not between the years 1970 and 2200", text)
		}
		return Moment{Time: at}, nil
	}
	return Moment{}, fmt.Errorf(
		"%.80q is not a revision such as 1042, an age such as 10m or 2d, or a time such as 2026-03-01T14:30:00Z", text)
}

func parseTime(text string, zone *time.Location) (time.Time, bool) {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, offset := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700"} {
			if at, err := time.ParseInLocation(time.DateOnly+clock+offset, text, zone); err == nil {
				return at, true
			}
		}
	}
	return time.Time{}, false
}

// IsZero reports whether m names no point.
func (m Moment) IsZero() bool { return m.Revision == 0 && m.Time.IsZero() && m.Age == 0 }

// String returns a text that Parse reads as the same point, in any zone.
func (m Moment) String() string {
	switch {
	case m.Revision != 0:
		return strconv.FormatInt(m.Revision, 10)
	case m.Age != 0:
		return m.Age.String()
	case !m.Time.IsZero():
		return m.Time.UTC().Format(time.RFC3339Nano)
	default:
		return ""
	}
}

// TimeFrom returns the time that m names, given the present. It is zero for a revision.
func (m Moment) TimeFrom(now time.Time) time.Time {
	if m.Age != 0 {
		return now.Add(-m.Age)
	}
	return m.Time
}

// Set makes a Moment a flag. A time with no zone is in the local one.
func (m *Moment) Set(text string) (err error) {
	*m, err = Parse(text, time.Local)
	if err == nil && m.IsZero() {
		return fmt.Errorf("%q is empty; give a revision, an age such as 10m or 2d, or a time", text)
	}
	return err
}

// Type names a flag's value in its help.
func (m *Moment) Type() string { return "T" }

// parseDuration is time.ParseDuration with days of 24 hours, as in 7d or 1d12h. It refuses a negative duration.
func parseDuration(text string) (time.Duration, error) {
	refusal := fmt.Errorf("%.80q is not a duration such as 90m, 12h or 7d", text)
	var days float64
	if found := regexp.MustCompile(`^(\d+(?:\.\d+)?)d`).FindStringSubmatch(text); found != nil {
		days, _ = strconv.ParseFloat(found[1], 64) // too many digits give infinity, which is refused below
		text = "0s" + text[len(found[0]):]
	}
	rest, err := time.ParseDuration(text)
	whole := days * float64(24*time.Hour)
	if err != nil || rest < 0 || whole+float64(rest) >= math.MaxInt64 {
		return 0, refusal
	}
	return time.Duration(whole) + rest, nil
}

// Duration is a flag that takes days too, as in 7d or 1d12h.
type Duration time.Duration

// Set reads the flag's value.
func (d *Duration) Set(text string) error {
	parsed, err := parseDuration(text)
	*d = Duration(parsed)
	return err
}

func (d *Duration) String() string { return time.Duration(*d).String() }

// Type names the flag's value in its help.
func (d *Duration) Type() string { return "duration" }
