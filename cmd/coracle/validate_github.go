package main

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/coracle/coracle/internal/printable"
)

// writeGitHub writes the workflow commands that GitHub Actions shows as annotations, and then the summary.
func (r report) writeGitHub(out io.Writer) error {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var lines []string
	for _, found := range r.findings() {
		if found.Severity == severityNotChecked {
			continue
		}
		place := "file=" + printable.Lines(property.Replace(filepath.ToSlash(found.File)))
		if found.Line > 0 {
			place += fmt.Sprint(",line=", found.Line)
		}
		message := found.Message
		if found.Field != "" {
			message = found.Field + ": " + message
		}
		if found.Kustomization != "" {
			message += " (built in " + found.Kustomization + ")"
		}
		if found.Kind != "" {
			message = fmt.Sprintf("%s %q: %s", found.Kind, found.Name, message)
		}
		lines = append(lines, fmt.Sprintf("::%s %s::%s", found.Severity, place, printable.Lines(data.Replace(message))))
	}
	for _, line := range r.summary() {
		lines = append(lines, withoutWorkflowCommands(line))
	}
	return writeLines(out, lines)
}

// withoutWorkflowCommands keeps a runner from acting on text. It takes :: at the start of a line for a command,
// and ##[ anywhere in a line that is not one.
func withoutWorkflowCommands(text string) string {
	text = regexp.MustCompile(`(?m)^(\s*)::`).ReplaceAllString(text, "$1: :")
	return strings.ReplaceAll(text, "##[", "## [")
}
