package backup

import (
	"context"
	"slices"
	"strings"
	"time"
)

// DefaultWebhookTimeout is the default of [RestoreOptions.WebhookTimeout].
const DefaultWebhookTimeout = 90 * time.Second

// isTransient tells the errors of a cluster in which something is still coming up. A server gives most of them the
// codes of lasting refusals, so only the message tells.
func isTransient(message string) bool {
	return slices.ContainsFunc([]string{
		"failed calling webhook",
		"conversion webhook for",
		"status unknown for quota",
		`serviceaccount "default" not found`,
		"storage is (re)initializing",
		"the server is currently unable to handle the request",
	}, func(part string) bool { return strings.Contains(message, part) })
}

// untilSettled repeats a round of work while that leaves objects to try again. It gives up, without an error,
// once their number has not fallen for the length of the timeout.
func untilSettled(ctx context.Context, timeout time.Duration, round func() (left int, err error)) error {
	const firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
	var fewest int
	var deadline time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		left, err := round()
		if left == 0 || err != nil {
			return err
		}
		if deadline.IsZero() || left < fewest {
			fewest, deadline = left, time.Now().Add(timeout)
		}
		if !time.Now().Before(deadline) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
