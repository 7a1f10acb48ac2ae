package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/printable"
)

// Fault is one thing that a server finds wrong with a document.
type Fault struct {
	// Line is that of the field, or of the nearest one above it that the file has.
	Line int
	// Field is empty if the fault is with the object as a whole.
	Field, Message string
}

// Faults breaks down the error with which a server refused the document.
func (d Document) Faults(refusal error) []Fault {
	var faults []Fault
	status, isStatus := errors.AsType[*apierrors.StatusError](refusal)
	if isStatus && apierrors.IsInvalid(status) && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			faults = append(faults, Fault{Field: strings.TrimSuffix(cause.Field, "<nil>"), Message: cause.Message})
		}
	} else if _, unknown, strict := strings.Cut(refusal.Error(), "strict decoding error: "); strict {
		for _, match := range regexp.MustCompile(`(\w+ field) ("(?:[^"\\]|\\.)*")`).FindAllStringSubmatch(unknown, -1) {
			path, _ := strconv.Unquote(match[2])
			faults = append(faults, Fault{Field: path, Message: match[1]})
		}
	}
	if len(faults) == 0 {
		faults = []Fault{{Message: refusal.Error()}}
	}
	var root yaml.Node
	_ = yaml.Unmarshal(d.text, &root) // if this reader cannot follow, the document's own line will do
	for i := range faults {
		faults[i].Line = d.Line - 1 + max(1, lineOf(&root, strings.Trim(d.Item+"."+faults[i].Field, ".")))
	}
	return faults
}

// Refused returns an error that wraps the refusal, with a line for each fault.
func (d Document) Refused(refusal error) error {
	var lines []string
	for _, fault := range d.Faults(refusal) {
		lines = append(lines, d.Describe(fault))
	}
	return refused{error: refusal, text: strings.Join(lines, "\n")}
}

// Describe names the file, the line, the document and the field of a fault.
func (d Document) Describe(fault Fault) string {
	d.Line = fault.Line
	if fault.Field == "" {
		return fmt.Sprintf("%s: %s", d, printable.Text(fault.Message))
	}
	return fmt.Sprintf("%s: %s: %s", d, printable.Text(fault.Field), printable.Text(fault.Message))
}

type refused struct {
	error
	text string
}

func (r refused) Error() string { return r.text }
func (r refused) Unwrap() error { return r.error }

// lineOf follows a path such as spec.ports[0].name as far as the document goes. It returns 0 if that is not a step.
func lineOf(node *yaml.Node, path string) int {
	if node.Kind == yaml.DocumentNode && len(node.Content) > 0 {
		return max(node.Content[0].Line, lineOf(node.Content[0], path))
	}
	// enter returns the rest of the path after a key, which may itself hold dots.
	enter := func(key string) (string, bool) {
		for _, spelling := range []string{key, "[" + key + "]"} {
			if rest, found := strings.CutPrefix(path, spelling); found &&
				(rest == "" || rest[0] == '.' || rest[0] == '[') {
				return strings.TrimPrefix(rest, "."), true
			}
		}
		return "", false
	}
	for i := 0; i < len(node.Content) && path != ""; i++ {
		key, line := strconv.Itoa(i), node.Content[i].Line
		if node.Kind == yaml.MappingNode {
			key = node.Content[i].Value
			i++
		}
		if rest, found := enter(key); found {
			return max(line, lineOf(node.Content[i], rest))
		}
	}
	return 0
}
