package envtest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

// parse reads the flags that the set has, and reports and returns the others.
// proceed is false after an error, and after printing the help.
func parse(flags *pflag.FlagSet, args []string, log io.Writer) (ignored []string, proceed bool, err error) {
	var known []string
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		words := []string{"--" + strings.TrimLeft(args[i], "-")}
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			i++
			words = append(words, args[i])
		}
		if flags.Lookup(name) != nil || name == "help" || name == "h" {
			known = append(known, strings.Join(words, "="))
		} else {
			report(log, flags.Name(), name)
			ignored = append(ignored, name)
		}
	}
	flags.SetOutput(log)
	flags.Usage = func() {
		_, _ = fmt.Fprintf(log, "This %s is Coracle, for envtest.\n\n%s", flags.Name(), flags.FlagUsages())
	}
	err = flags.Parse(known)
	if errors.Is(err, pflag.ErrHelp) {
		return nil, false, nil
	}
	return ignored, err == nil, err
}

func report(log io.Writer, program, flag string) {
	_, _ = fmt.Fprintf(log, "coracle, as %s: ignoring the flag %q\n", program, "--"+flag)
}
