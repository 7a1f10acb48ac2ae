package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/api/verbs"
)

// sendLog answers with the log of a simulated container. It ends at once also if it is followed, as no more will come.
func (x *exchange) sendLog(ctx context.Context, r verbs.Request) error {
	options, err := x.logOptions()
	if err != nil {
		return err
	}
	r.Subresource = ""
	stored, err := x.Resources.Get(ctx, r, "")
	if err != nil {
		return err
	}
	var pod corev1.Pod
	if err := json.Unmarshal(stored.JSON, &pod); err != nil {
		return err
	}
	text, err := x.PodLog(&pod, options)
	if err != nil {
		return err
	}
	x.sendText(http.StatusOK, text)
	return nil
}

func (x *exchange) logOptions() (*corev1.PodLogOptions, error) {
	query := x.in.URL.Query()
	options := &corev1.PodLogOptions{Container: query.Get("container")}
	for name, flag := range map[string]*bool{"previous": &options.Previous, "timestamps": &options.Timestamps} {
		values := query[name]
		_ = runtime.Convert_Slice_string_To_bool(&values, flag, nil) // any text is true or false
	}
	numbers := map[string]**int64{
		"tailLines": &options.TailLines, "sinceSeconds": &options.SinceSeconds, "limitBytes": &options.LimitBytes,
	}
	for name, field := range numbers {
		if !query.Has(name) {
			continue
		}
		number, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err != nil || number < 0 {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("%s must be a whole number that is not negative", name))
		}
		*field = &number
	}
	if query.Has("sinceTime") {
		options.SinceTime = &metav1.Time{}
		if err := options.SinceTime.UnmarshalQueryParameter(query.Get("sinceTime")); err != nil {
			return nil, apierrors.NewBadRequest("sinceTime must be a time in the form of RFC 3339")
		}
	}
	return options, nil
}
