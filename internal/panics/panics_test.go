package panics

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestAPanicIsLoggedWithItsStack(t *testing.T) {
	if err := Catch(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("an error became %v", err)
	}
	err := Catch(func() error { panic("adrift") })
	if err == nil || err.Error() != "panic: adrift" {
		t.Fatalf("a panic became %v", err)
	}
	var logged strings.Builder
	slog.New(slog.NewTextHandler(&logged, nil)).Error("failed", "error", err)
	if !strings.Contains(logged.String(), "panics_test.go") {
		t.Errorf("the log has no stack: %s", &logged)
	}
}
