package bounds

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	// MaxCauses is the most faults that one answer lists.
	MaxCauses = 256
	// maxTextBytes bounds one cause. No further cause is added once all of them have that size together.
	maxTextBytes = 96 << 10
	// maxMessageBytes leaves room for the message that joins the most causes.
	maxMessageBytes = 4 * maxTextBytes
	moreCauses      = "there are more errors than are listed here; correct these to see the others"
)

// Invalid is apierrors.NewInvalid for a list of any length. That function renders every error, each of which may quote
// a large value, and joins them in quadratic time. This one lists the first errors, and then says that there are more.
func Invalid(kind schema.GroupKind, name string, errs field.ErrorList) *apierrors.StatusError {
	invalid := apierrors.NewInvalid(kind, clip(name, maxTextBytes), nil)
	details := invalid.ErrStatus.Details
	var messages []string
	seen, size := map[string]bool{}, 0
	for i, err := range errs {
		if i == MaxCauses || size >= maxTextBytes {
			details.Causes = append(details.Causes, metav1.StatusCause{Type: metav1.CauseTypeTooMany, Message: moreCauses})
			messages = append(messages, moreCauses)
			break
		}
		cause := metav1.StatusCause{
			Type:    metav1.CauseType(err.Type),
			Field:   clip(err.Field, maxTextBytes),
			Message: clip(err.ErrorBody(), maxTextBytes),
		}
		details.Causes = append(details.Causes, cause)
		message := cause.Field + ": " + cause.Message
		size += len(message)
		if !seen[message] {
			seen[message] = true
			messages = append(messages, message)
		}
	}
	if len(messages) == 1 {
		invalid.ErrStatus.Message += ": " + messages[0]
	} else if len(messages) > 1 {
		invalid.ErrStatus.Message += ": [" + strings.Join(messages, ", ") + "]"
	}
	return invalid
}

// Shorten returns an error that is fit to be an answer: one with a huge message, or with very many causes, is cut.
func Shorten(err error) error {
	if err == nil {
		return nil
	}
	// As in an answer, an error that only wraps a Status is not that Status.
	known, isStatus := err.(apierrors.APIStatus) //nolint:errorlint // as above
	if !isStatus {
		if text := err.Error(); len(text) > maxMessageBytes {
			return shortened{error: err, text: clip(text, maxMessageBytes)}
		}
		return err
	}
	status := known.Status()
	tooMany := status.Details != nil && len(status.Details.Causes) > MaxCauses+1
	if len(status.Message) <= maxMessageBytes && !tooMany {
		return err
	}
	status.Message = clip(status.Message, maxMessageBytes)
	if status.Details != nil {
		details := *status.Details
		details.Name, details.Causes = clip(details.Name, maxTextBytes), firstCauses(details.Causes)
		status.Details = &details
	}
	return &apierrors.StatusError{ErrStatus: status}
}

func firstCauses(causes []metav1.StatusCause) []metav1.StatusCause {
	var kept []metav1.StatusCause
	size := 0
	for i, cause := range causes {
		if i == MaxCauses || size >= maxTextBytes {
			return append(kept, metav1.StatusCause{Type: metav1.CauseTypeTooMany, Message: moreCauses})
		}
		cause.Field, cause.Message = clip(cause.Field, maxTextBytes), clip(cause.Message, maxTextBytes)
		size += len(cause.Field) + len(cause.Message)
		kept = append(kept, cause)
	}
	return kept
}

type shortened struct {
	error
	text string
}

func (s shortened) Error() string { return s.text }
func (s shortened) Unwrap() error { return s.error }

// clip cuts the middle out of a long text, since a message names its subject first and its reason last.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const noteBytes = 40
	half := (limit - noteBytes) / 2
	head, tail := strings.ToValidUTF8(text[:half], ""), strings.ToValidUTF8(text[len(text)-half:], "")
	return fmt.Sprintf("%s... (%d bytes left out) ...%s", head, len(text)-len(head)-len(tail), tail)
}
