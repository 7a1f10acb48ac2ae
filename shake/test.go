package shake

import "context"

// TB is the part of testing.TB that [Test] uses.
type TB interface {
	Helper()
	Context() context.Context
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Test is [Run] for a Go test. Each finding fails the test, and so does a shake that could try nothing.
func Test(t TB, config Config) *Report {
	t.Helper()
	report, err := Run(t.Context(), config)
	switch {
	case err != nil:
		t.Fatalf("shake: %v", err)
	case len(report.Findings) > 0:
		t.Errorf("shake:\n%s", report)
	default:
		t.Logf("shake: %s", report)
	}
	return report
}
