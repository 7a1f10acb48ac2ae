package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/webhook"
	"github.com/coracle/coracle/internal/kind/expression"
)

// configuration is a stored webhook configuration of either kind.
type configuration struct {
	Webhooks []*hook
}

// UnmarshalJSON also tells each webhook the name of its configuration.
func (c *configuration) UnmarshalJSON(data []byte) error {
	var stored struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Webhooks []*hook `json:"webhooks"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	for _, h := range stored.Webhooks {
		h.configuration = stored.Metadata.Name
	}
	c.Webhooks = stored.Webhooks
	return nil
}

// hook is one webhook. A validating one has the fields of a mutating one, but for reinvocation.
type hook struct {
	registrationv1.MutatingWebhook
	configuration string
	criteria      registrationv1.MatchResources
	target        webhook.Target
	conditions    func() (admissioncel.ConditionEvaluator, error)
}

// UnmarshalJSON also derives what every call needs.
func (h *hook) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &h.MutatingWebhook); err != nil {
		return err
	}
	h.criteria = registrationv1.MatchResources{
		NamespaceSelector: h.NamespaceSelector,
		ObjectSelector:    h.ObjectSelector,
		MatchPolicy:       h.MatchPolicy,
	}
	for _, rule := range h.Rules {
		named := registrationv1.NamedRuleWithOperations{RuleWithOperations: rule}
		h.criteria.ResourceRules = append(h.criteria.ResourceRules, named)
	}
	h.target = webhook.Target{URL: ptr.Deref(h.ClientConfig.URL, ""), CABundle: string(h.ClientConfig.CABundle)}
	if service := h.ClientConfig.Service; service != nil {
		h.target.Namespace, h.target.Name = service.Namespace, service.Name
		h.target.Path, h.target.Port = ptr.Deref(service.Path, "/"), *service.Port
	}
	h.conditions = sync.OnceValues(func() (admissioncel.ConditionEvaluator, error) {
		return compileConditions(expression.NewCompiler(false), h.MatchConditions)
	})
	return nil
}

// mutates tells the two kinds apart by a field that only a mutating webhook has, and that has a default.
func (h *hook) mutates() bool { return h.ReinvocationPolicy != nil }

func (h *hook) failsOpen() bool { return *h.FailurePolicy == registrationv1.Ignore }

// hooksFor returns the webhooks of one kind, in the order of their configurations' names.
func (e *Environment) hooksFor(ctx context.Context, review *Review, resource string) (hooks []*hook, err error) {
	if exempt(review) || (isAccessReview(review) && e.API.Since(37)) {
		return nil, nil
	}
	configurations, err := configured[configuration](ctx, review.View, resource, "")
	if err != nil {
		return nil, err
	}
	for _, c := range configurations {
		hooks = append(hooks, c.Webhooks...)
	}
	return hooks, nil
}

// convertedFor returns the write as a webhook gets it, or nil if the webhook is not for it.
func (e *Environment) convertedFor(ctx context.Context, h *hook, review *Review) (*converted, error) {
	as, err := e.match(ctx, review, &h.criteria)
	if err != nil || as == nil {
		return nil, err
	}
	v, err := newConverted(ctx, review, as)
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	conditions, err := h.conditions()
	wanted := false
	if err == nil {
		wanted, err = e.conditionsHold(ctx, conditions, v, nil)
	}
	switch {
	case err != nil && !h.failsOpen():
		return nil, review.Forbid(err)
	case !wanted:
		return nil, nil
	}
	return &v, nil
}

// ask returns a webhook's response, with an error if that is a refusal. It returns neither for a failure that is to be ignored.
func (e *Environment) ask(ctx context.Context, h *hook, v *converted) (*admissionv1.AdmissionResponse, error) {
	request, _ := v.request()
	request.UID, request.Object.Object, request.OldObject.Object = uuid.NewUUID(), v.object, v.old
	version := webhook.ReviewVersion(h.AdmissionReviewVersions)
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.GroupName + "/" + version, Kind: "AdmissionReview"},
		Request:  request,
	}
	var answer admissionv1.AdmissionReview
	err := e.Caller.Call(ctx, h.target, v.review.User, time.Duration(*h.TimeoutSeconds)*time.Second, &review, &answer)
	_, simulated := errors.AsType[*webhook.SimulatedError](err)
	switch {
	case simulated:
		warning.AddWarning(ctx, "", fmt.Sprintf("the webhook %q was skipped: %v", h.Name, err))
		return nil, nil
	case apierrors.IsTooManyRequests(err):
		return nil, err // the webhook was not asked, so it has not failed
	case err != nil:
		return nil, h.failed(ctx, fmt.Errorf("failed to call webhook: %w", err))
	}
	if err := checkAnswer(review, answer, h.mutates()); err != nil {
		return nil, h.failed(ctx, fmt.Errorf("received invalid webhook response: %w", err))
	}
	for _, text := range answer.Response.Warnings {
		warning.AddWarning(ctx, "", text)
	}
	if !answer.Response.Allowed {
		return answer.Response, h.refusal(ptr.Deref(answer.Response.Result, metav1.Status{}))
	}
	return answer.Response, nil
}

// checkAnswer holds an answer to the protocol.
// That of v1beta1 asks only for a response, and takes any patch for a JSON patch.
func checkAnswer(review, answer admissionv1.AdmissionReview, mutating bool) error {
	response := answer.Response
	if response == nil {
		return errors.New("webhook response was absent")
	}
	if review.GroupVersionKind().Version != "v1" {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		return nil
	}
	hasPatch, hasType := len(response.Patch) > 0, response.PatchType != nil
	switch {
	case response.UID != review.Request.UID:
		return fmt.Errorf("expected response.uid=%q, got %q", review.Request.UID, response.UID)
	case answer.TypeMeta != review.TypeMeta:
		return fmt.Errorf("expected webhook response of %v, got %v", review.GroupVersionKind(), answer.GroupVersionKind())
	case hasPatch && !mutating:
		return errors.New("validating webhook may not return response.patch")
	case hasType && !mutating:
		return errors.New("validating webhook may not return response.patchType")
	case hasPatch && !hasType:
		return errors.New("webhook returned response.patch but not response.patchType")
	case hasType && !hasPatch:
		return errors.New("webhook returned response.patchType but not response.patch")
	case hasType && *response.PatchType == "":
		return errors.New(`webhook returned invalid response.patchType of ""`)
	}
	return nil
}

// failed applies the failure policy. A request that has ended fails in any case, or a client could cut a webhook short.
func (h *hook) failed(ctx context.Context, cause error) error {
	if ctx.Err() != nil || h.failsOpen() {
		return ctx.Err()
	}
	return apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", h.Name, cause))
}

func (h *hook) refusal(status metav1.Status) error {
	if status.Code < http.StatusBadRequest || status.Code > 999 {
		status.Code = http.StatusBadRequest
	}
	message := fmt.Sprintf("admission webhook %q denied the request", h.Name)
	if why := cmp.Or(status.Message, string(status.Reason)); why != "" {
		message += ": " + why
	} else {
		message += " without explanation"
	}
	status.Status, status.Message = metav1.StatusFailure, message
	return &apierrors.StatusError{ErrStatus: status}
}
