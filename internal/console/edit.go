package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/manifest"
)

// editAttempts is how often an edit is merged again when another write gets in between its read and its own.
const editAttempts = 5

// editRequest has the texts of [versions], as YAML. Seen is empty until a conflict has been accepted.
type editRequest struct {
	Ref   history.Ref `json:"ref"`
	UID   string      `json:"uid"`
	Base  string      `json:"base"`
	Typed string      `json:"typed"`
	Seen  string      `json:"seen"`
	// Save makes the write. Without it, the server is asked for a dry run.
	Save bool `json:"save"`
	// Reveal must be set for a Secret, as the diffs have its values.
	Reveal bool `json:"reveal"`
}

type editResult struct {
	// Diff goes from the live object to the server's result. With conflicts, it shows what others have changed.
	Diff diff `json:"diff"`
	// Conflicts has the fields that both the person and another have changed. Nothing was sent then.
	Conflicts []string `json:"conflicts,omitempty"`
	// Live is set with Conflicts. To send it back as Seen is to accept them.
	Live string `json:"live,omitempty"`
}

func (x *call) edit(ctx context.Context) (*editResult, error) {
	var asked editRequest
	if err := x.readBody(&asked); err != nil {
		return nil, err
	}
	var v versions
	var err error
	if v.typed, err = parseObject(asked.Typed); err != nil {
		return nil, err
	}
	if v.base, err = parseObject(asked.Base); err != nil {
		return nil, err
	}
	if v.seen, err = parseObject(cmp.Or(asked.Seen, asked.Base)); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		result, err := x.tryEdit(ctx, asked, v)
		if !apierrors.IsConflict(err) || attempt == editAttempts {
			return result, err
		}
	}
}

// parseObject drops the metadata that the server sets, so an edit never changes it.
func parseObject(text string) (map[string]any, error) {
	documents, err := manifest.Parse("YAML", []byte(text))
	if err != nil {
		return nil, &failure{Kind: invalid, Message: err.Error()}
	}
	if len(documents) != 1 {
		return nil, &failure{Kind: invalid, Message: fmt.Sprintf("the text must hold one object, and has %d", len(documents))}
	}
	return documents[0].Object.Object, nil
}

func (x *call) tryEdit(ctx context.Context, asked editRequest, v versions) (*editResult, error) {
	k, stored, err := x.fetchObject(ctx, asked.Ref)
	if err != nil {
		return nil, err
	}
	if isSecret(k) && !asked.Reveal {
		return nil, &failure{Kind: invalid, Message: "show the Secret's values before editing it"}
	}
	if gjson.GetBytes(stored, "metadata.uid").Str != asked.UID {
		return nil, &failure{Kind: conflict, Message: "the object was deleted, and another has its name now"}
	}
	var live unstructured.Unstructured
	if err := utiljson.Unmarshal(stored, &live.Object); err != nil {
		return nil, err
	}
	v.live = live.Object
	merged, conflicts := merge(v, fieldpath.Path{})
	if len(conflicts) > 0 {
		return describeConflict(v.seen, &live, conflicts)
	}
	body, err := json.Marshal(merged)
	if err != nil {
		return nil, err
	}
	request := k.collection(x.api.Put(), asked.Ref.Namespace).Name(asked.Ref.Name).
		SetHeader("Content-Type", jsonType).Param("fieldValidation", metav1.FieldValidationStrict).Body(body)
	if !asked.Save {
		request.Param("dryRun", metav1.DryRunAll)
	}
	written, err := fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	changes, err := diffOf(stored, written)
	return &editResult{Diff: changes}, err
}

func describeConflict(seen any, live *unstructured.Unstructured, conflicts []string) (*editResult, error) {
	text, err := yamlOf(live)
	if err != nil {
		return nil, err
	}
	// Parsed as the other texts were, the live object differs from them only by what others have changed.
	now, err := parseObject(text)
	if err != nil {
		return nil, err
	}
	before, err := json.Marshal(seen)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(now)
	if err != nil {
		return nil, err
	}
	changes, err := diffOf(before, after)
	return &editResult{Diff: changes, Conflicts: conflicts, Live: text}, err
}
