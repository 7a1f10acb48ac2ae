package main

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/printable"
)

// jsonFlag is -o, which is true for json.
type jsonFlag bool

func (j *jsonFlag) add(command *cobra.Command) {
	command.Flags().VarP(j, "output", "o", "print json in place of text")
}

func (j *jsonFlag) Type() string { return "json" }

func (j *jsonFlag) String() string {
	if *j {
		return "json"
	}
	return ""
}

func (j *jsonFlag) Set(format string) error {
	*j = format == "json"
	if !*j {
		return errors.New("the only format is json")
	}
	return nil
}

func writeIndented[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(jsonWriter{out})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// jsonWriter escapes what does not print in JSON that an encoder or a logger writes, a whole value at a time.
type jsonWriter struct{ out io.Writer }

func (w jsonWriter) Write(value []byte) (int, error) {
	if _, err := w.out.Write(printable.JSON(value)); err != nil {
		return 0, err
	}
	return len(value), nil
}
