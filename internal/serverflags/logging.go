package serverflags

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/pflag"
)

// Logging is the level and the format of a server's own log.
type Logging struct {
	Level slog.Level
	JSON  bool
}

// Add adds --log-level, and the flag that chooses the format.
func (l *Logging) Add(flags *pflag.FlagSet, formatFlag string) {
	flags.Func("log-level", "log from this `level` up: debug, which has every request, info (the default), warn or error",
		func(text string) error {
			if l.Level.UnmarshalText([]byte(text)) != nil {
				return errors.New("want debug, info, warn or error")
			}
			return nil
		})
	flags.Func(formatFlag, "the `format` of the log: text (the default) or json", func(text string) error {
		if text != "text" && text != "json" {
			return errors.New("want text or json")
		}
		l.JSON = text == "json"
		return nil
	})
}

// Logger returns the logger that the flags describe.
func (l *Logging) Logger(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.Level}
	if l.JSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
