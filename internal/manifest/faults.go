package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/printable"
)

// Fault is one thing that a server finds wrong with a document.
type Fault struct {
	// Source has the line of the field, or of the nearest one above it that the file has.
	// It is in a patch, if that is where a built object got the field.
	Source
	// Field is empty if the fault is with the object as a whole.
	Field, Message string
}

// Faults breaks down the error with which a server refused the document.
func (d Document) Faults(refusal error) []Fault {
	var faults []Fault
	status, isStatus := errors.AsType[*apierrors.StatusError](refusal)
	if misnamed, is := errors.AsType[*TypeError](refusal); is {
		faults = []Fault{{Field: misnamed.Field, Message: misnamed.Message}}
	} else if isStatus && apierrors.IsInvalid(status) && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			faults = append(faults, Fault{Field: strings.TrimSuffix(cause.Field, "<nil>"), Message: cause.Message})
		}
	} else if _, unknown, strict := strings.Cut(refusal.Error(), "strict decoding error: "); strict {
		for _, match := range regexp.MustCompile(`(\w+ field) ("(?:[^"\\]|\\.)*")`).FindAllStringSubmatch(unknown, -1) {
			path, _ := strconv.Unquote(match[2])
			faults = append(faults, Fault{Field: path, Message: match[1]})
		}
	} else {
		faults = undecodable(d.Object.Object, refusal.Error())
	}
	if len(faults) == 0 {
		faults = []Fault{{Message: refusal.Error()}}
	}
	trees := d.trees()
	for i := range faults {
		faults[i].Source = trees.place(d.Object.Object, faults[i].Field)
		faults[i].Message += placeholderAdvice(faults[i].Message)
		if faults[i].Message == "Required value" && d.leavesEmpty(faults[i].Field) {
			faults[i].Message += "; a key with nothing after it counts as absent"
		}
	}
	return faults
}

// leavesEmpty tells whether a field is null, as the spec is in a sample that kubebuilder has scaffolded.
func (d Document) leavesEmpty(field string) bool {
	value, found, _ := unstructured.NestedFieldNoCopy(d.Object.Object, strings.Split(field, ".")...)
	return found && value == nil
}

// placeholderAdvice names the cause, if a refused value is one that another program was meant to fill in.
func placeholderAdvice(message string) string {
	switch {
	case !strings.Contains(message, "{"):
		return ""
	case regexp.MustCompile(`value: "[^"]*\{\{`).MatchString(message):
		return "; this is an unrendered template, so " + templateAdvice
	case regexp.MustCompile(`value: "[^"]*\$\{\w`).MatchString(message):
		return "; this holds a variable, so substitute it first, as with envsubst"
	}
	return ""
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
	fault.Kustomization = d.Kustomization
	d.Source = fault.Source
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
