package state

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/simulated"
)

// What stands for a value that differs on any two clusters.
const (
	anyTime    = "<time>"
	anyUID     = "<uid>"
	anyAddress = "<address>"
	anyNode    = "<node>"
)

// masker replaces the parts of a text that differ on any two clusters.
type masker struct {
	times, uids, addresses, nodes, counters *regexp.Regexp
	// services holds the cluster IPs.
	services netip.Prefix
}

func newMasker(services netip.Prefix) *masker {
	const (
		clock   = `\d\d:\d\d:\d\d(?:[.,]\d+)?`
		rfc3339 = `\d{4}-\d\d-\d\d[T ]` + clock + `(?:Z| ?[+-]\d\d:?\d\d)?(?: [A-Z]{3,5})?(?: m=[+-][\d.]+)?`
		rfc1123 = `[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} ` + clock
	)
	return &masker{
		services:  services,
		times:     regexp.MustCompile(rfc3339 + "|" + rfc1123),
		uids:      regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
		addresses: regexp.MustCompile(`127\.0\.0\.1:\d+|\d+\.\d+\.\d+\.\d+`),
		nodes:     regexp.MustCompile(`\bnode-[123]\b`),
		counters: regexp.MustCompile(`(?i)(generation|resource-?version|revision(-?history)?|` +
			`(restart|retry|retrie|attempt|failure|error|reconcile|reconciliation|sync|collision)(s|-?count))$`),
	}
}

// mask also replaces each UID that owners has by the name of its object, so that a reference to a dead one shows.
func (m *masker) mask(text string, owners map[string]string) string {
	if !strings.ContainsAny(text, "0123456789") {
		return text
	}
	if isUnixTime(text) {
		return anyTime
	}
	text = m.times.ReplaceAllLiteralString(text, anyTime)
	text = m.uids.ReplaceAllStringFunc(text, func(uid string) string {
		if owner, known := owners[uid]; known {
			return "<uid of " + owner + ">"
		}
		return anyUID
	})
	text = m.addresses.ReplaceAllStringFunc(text, func(found string) string {
		address, err := netip.ParseAddr(found)
		if strings.Contains(found, ":") || (err == nil && (simulated.IsAddress(address) || m.services.Contains(address))) {
			return anyAddress
		}
		return found
	})
	return m.nodes.ReplaceAllLiteralString(text, anyNode)
}

// isUnixTime tells whether a text is a time within a day of now, in seconds or in thousandths of those, and so on.
func isUnixTime(text string) bool {
	const digitsOfSeconds = 10
	if len(text) < digitsOfSeconds || text[0] < '1' || text[0] > '9' {
		return false
	}
	value, err := strconv.ParseFloat(text, 64)
	return err == nil && slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(unit float64) bool {
		return value/unit < 1e11 && time.Since(time.Unix(int64(value/unit), 0)).Abs() < 24*time.Hour
	})
}

// Timeless returns an object in JSON without what a heartbeat changes: its times, its resourceVersion and its managers.
func Timeless(object []byte) []byte {
	var fields map[string]any
	if json.Unmarshal(object, &fields) != nil {
		return object
	}
	metadata, _ := fields["metadata"].(map[string]any)
	delete(metadata, "resourceVersion")
	delete(metadata, "managedFields")
	timeless, _ := json.Marshal(withoutTimes(fields)) // it was decoded from JSON
	return timeless
}

func withoutTimes(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = withoutTimes(field)
		}
	case []any:
		for i, item := range value {
			value[i] = withoutTimes(item)
		}
	case float64:
		if isUnixTime(strconv.FormatFloat(value, 'f', -1, 64)) {
			return anyTime
		}
	case string:
		if _, err := time.Parse(time.RFC3339, value); err == nil || isUnixTime(value) {
			return anyTime
		}
	}
	return value
}
