package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/trace"
)

// position is where a call stands among a request's webhooks. kube-apiserver ends the keys of its annotations with it.
type position struct{ round, index int }

func (p position) key(prefix string) string {
	return fmt.Sprintf("%s.webhook.admission.k8s.io/round_%d_index_%d", prefix, p.round, p.index)
}

// call asks a webhook, and records how that went. Its results are those of ask.
func (e *Environment) call(ctx context.Context, h *hook, v *converted, at position) (*admissionv1.AdmissionResponse, error) {
	began := time.Now()
	response, err := e.ask(ctx, h, v)
	made := trace.WebhookCall{Name: h.Name, Type: "validating", Outcome: trace.Allowed, Duration: time.Since(began)}
	failedOpen := "failed-open.validating"
	if h.mutates() {
		made.Type, failedOpen = "mutating", "failed-open.mutation"
	}
	record := audit.From(ctx)
	switch {
	case response == nil && err == nil:
		made.Outcome = trace.Ignored
		record.Annotate(at.key(failedOpen), h.Name)
	case response == nil:
		made.Outcome = trace.Failed
	case !response.Allowed:
		made.Outcome = trace.Denied
	case len(response.Patch) > 0:
		made.Outcome = trace.Patched
	}
	e.Caller.Observe(ctx, made, string(v.review.Operation))
	if response != nil && record.Logs(auditinternal.LevelMetadata) {
		for name, value := range response.AuditAnnotations {
			if key := h.Name + "/" + name; len(validation.IsQualifiedName(key)) == 0 {
				record.Annotate(key, value)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

func annotateJSON(record *audit.Entry, key string, value any) {
	if data, err := json.Marshal(value); err == nil {
		record.Annotate(key, string(data))
	}
}

func (h *hook) annotateMutation(ctx context.Context, at position, mutated bool) {
	if record := audit.From(ctx); record.Logs(auditinternal.LevelMetadata) {
		annotateJSON(record, at.key("mutation"), struct {
			Configuration string `json:"configuration"`
			Webhook       string `json:"webhook"`
			Mutated       bool   `json:"mutated"`
		}{h.configuration, h.Name, mutated})
	}
}

// annotatePatch logs a patch only where the policy logs the request's body, which the patch may quote.
func (h *hook) annotatePatch(ctx context.Context, at position, patch any) {
	if record := audit.From(ctx); record.LogsBodies(auditinternal.LevelRequest) {
		annotateJSON(record, at.key("patch"), struct {
			Configuration string                `json:"configuration"`
			Webhook       string                `json:"webhook"`
			Patch         any                   `json:"patch"`
			PatchType     admissionv1.PatchType `json:"patchType"`
		}{h.configuration, h.Name, patch, admissionv1.PatchTypeJSONPatch})
	}
}

// annotateViolation logs the first violation of a request under the action Audit, as kube-apiserver does.
func annotateViolation(ctx context.Context, binding *policyBinding, found violation) {
	const key = "validation.policy.admission.k8s.io/validation_failure"
	record := audit.From(ctx)
	if !record.Logs(auditinternal.LevelMetadata) || record.Annotation(key) != "" {
		return
	}
	annotateJSON(record, key, []struct {
		Message           string                            `json:"message"`
		Policy            string                            `json:"policy"`
		Binding           string                            `json:"binding"`
		ExpressionIndex   int                               `json:"expressionIndex"`
		ValidationActions []registrationv1.ValidationAction `json:"validationActions"`
	}{{found.message, binding.Spec.PolicyName, binding.Name, found.index, binding.Spec.ValidationActions}})
}

// annotateByPolicy evaluates a policy's auditAnnotations. It does so without a log too, as a failure refuses the write.
func (e *Environment) annotateByPolicy(ctx context.Context, p *policy, v converted, in inputs) (failures []violation) {
	const longestValue = 10 << 10
	if len(p.Spec.AuditAnnotations) == 0 {
		return nil
	}
	results, _, err := e.evaluate(ctx, p.annotations, v, in, celconfig.RuntimeCELCostBudget)
	if err != nil {
		return p.failure(err)
	}
	record := audit.From(ctx)
	for i, result := range results {
		if result.Error != nil {
			for _, failure := range p.failure(result.Error) {
				failure.denies = true
				failures = append(failures, failure)
			}
			continue
		}
		text, _ := result.EvalResult.Value().(string) // null leaves the annotation out
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		// Each binding and each parameter can add a value.
		key, text := p.Name+"/"+p.Spec.AuditAnnotations[i].Key, text[:min(len(text), longestValue)]
		if earlier := record.Annotation(key); earlier == "" {
			record.Annotate(key, text)
		} else if earlier != text && !slices.Contains(strings.Split(earlier, ", "), text) {
			record.Annotate(key, earlier+", "+text)
		}
	}
	return failures
}
