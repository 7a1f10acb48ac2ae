package moment

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	zone := time.FixedZone("", 2*60*60)
	for text, want := range map[string]string{
		"": "", "1042": "1042", " 7 ": "7", "10m": "10m0s", "2d": "48h0m0s", "1d12h": "36h0m0s", "0.5d": "12h0m0s",
		"2026-03-01T14:30:00Z":      "2026-03-01T14:30:00Z",
		"2026-03-01t14:30:00.25z":   "2026-03-01T14:30:00.25Z",
		"2026-03-01T14:30:00-05:00": "2026-03-01T19:30:00Z",
		"2026-03-01 14:30:00 +0100": "2026-03-01T13:30:00Z",
		"2026-03-01 14:30":          "2026-03-01T12:30:00Z",
		"2026-03-01":                "2026-02-28T22:00:00Z",
	} {
		got, err := Parse(text, zone)
		if err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
		again, err := Parse(got.String(), time.UTC)
		if err != nil || again.String() != want {
			t.Errorf("%q is read back as %q, %v", got, again, err)
		}
	}
	for _, text := range []string{
		"0", "-5", "-5m", "0s", "d", "2d3", "1d-2h", "2w", "yesterday", "01/02/2026", "2026-13-01", "0001-01-01",
		"999999d", "99999999999999999999",
	} {
		if got, err := Parse(text, zone); err == nil {
			t.Errorf("Parse(%q) = %q, want an error", text, got)
		}
	}
}
