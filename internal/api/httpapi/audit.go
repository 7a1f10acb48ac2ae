package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"
	"unicode"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/trace"
)

// beginRecord gives the request its Audit-Id, and returns the context that carries its record.
func (x *exchange) beginRecord() context.Context {
	ctx, id, record := x.Recorder.Begin(x.in, func() audit.Arrival {
		return audit.Arrival{
			HTTP: x.in, Time: time.Now(), Agent: agentOf(x.in), Action: x.target.attributes(),
			Compound: x.target.family == ownFamily, AnyKind: x.target.quotesAnyKind(),
			Streams: x.target.span() == streaming, Lengthy: x.target.span() == untimed,
		}
	})
	x.out.Header().Set(audit.IDHeader, id)
	x.record = record
	return ctx
}

// quotesAnyKind is false for the routes of one resource, such as users, and for the list of changes, which has no values.
func (t target) quotesAnyKind() bool {
	return t.family == ownFamily && t.own.resource == "" && t.own.path != "changes"
}

// recordCaller follows authorization, and returns the refusal, if there is one: that of RBAC, or of a strict audit log.
// Probes and scrapes are answered whatever the state of the log, as a restart would not mend that.
func (x *exchange) recordCaller(ctx context.Context, refusal error) error {
	err := x.record.Identified(ctx, x.caller.Authenticated, x.caller.User, refusal == nil)
	switch {
	case refusal != nil:
		return x.withhold(refusal)
	case err != nil && !isHealthCheck(x.target) && x.target.path != "/metrics":
		return apierrors.NewInternalError(err)
	}
	return nil
}

// recordBody notes the body of a write. The verbs note an object themselves, once they have decoded it.
func (x *exchange) recordBody(body verbs.Body) {
	if x.record == nil {
		return
	}
	if x.record.Traced() && namesSecretKind(body.Data) {
		x.record.MentionsSecret()
	}
	if x.target.verb == "patch" {
		x.record.Received(body.Data)
	}
}

// namesSecretKind reports whether a body in any format has the word Secret, other than as a part of a name such as
// imagePullSecrets or SealedSecret.
func namesSecretKind(body []byte) bool {
	const word = "Secret"
	isLetter := func(at int) bool {
		return at >= 0 && at < len(body) && body[at] < utf8.RuneSelf && unicode.IsLetter(rune(body[at]))
	}
	for from := 0; ; from += len(word) {
		offset := bytes.Index(body[from:], []byte(word))
		if offset < 0 {
			return false
		}
		from += offset
		if !isLetter(from-1) && !isLetter(from+len(word)) {
			return true
		}
	}
}

func (x *exchange) recordDeleteOptions(options metav1.DeleteOptions) {
	if len(options.DryRun) > 0 {
		x.record.DryRun()
	}
	if x.record.LogsBodies(auditinternal.LevelRequest) {
		options.APIVersion, options.Kind = "meta.k8s.io/__internal", "DeleteOptions" // as kube-apiserver logs them
		data, _ := json.Marshal(options)                                             // it has only plain fields
		x.record.Received(data)
	}
}

// recordList notes a list as JSON, whatever the format of the answer.
func (x *exchange) recordList(ctx context.Context, r verbs.Request, list *verbs.List) {
	if !x.record.LogsBodies(auditinternal.LevelRequestResponse) {
		return
	}
	p := &presenter{request: r}
	outline, err := p.listOutline(r.Kind.GroupVersion().WithKind(r.Kind.ListKind), list.ListMeta)
	if err != nil {
		x.record.Truncated()
		return
	}
	head, tail := arrayDocument{outline: outline, key: "items"}.split()
	document, encode := bytes.Clone(head), jsonItemEncoder(r)
	err = list.EachItem(ctx, func(item verbs.Item) error {
		members, err := encode(item)
		if len(document) > len(head) {
			document = append(document, ',')
		}
		document = append(document, x.record.Trim(append([]byte("{"), members...))...)
		if len(document) > audit.MaxBodyBytes {
			return errors.New("the list is too large for the audit log")
		}
		return err
	})
	if err != nil {
		x.record.Truncated()
		return
	}
	x.record.Returned(append(document, tail...))
}

// recordConflict notes who wrote the state of the object that a write has lost to.
func (x *exchange) recordConflict(ctx context.Context, failure error) {
	if x.record == nil || !x.routed {
		return
	}
	t := x.target
	k := x.Catalog.Latest().Route(schema.GroupVersionResource{Group: t.group, Version: t.version, Resource: t.resource})
	if k != nil {
		x.record.LostTo(x.firstWriter(ctx, k.Key(t.namespace, cmp.Or(t.name, x.record.SentName())), t.verb, failure))
	}
}

// firstWriter returns the write of an object that explains a failure, or nil. The trace then shows the message.
func (x *exchange) firstWriter(ctx context.Context, key store.Key, verb string, failure error) *trace.Write {
	if key.Name == "" || statusOf(failure).Code != http.StatusConflict || !x.record.Traced() {
		return nil
	}
	if apierrors.HasStatusCause(failure, metav1.CauseTypeFieldManagerConflict) {
		return nil // its message names the fields' owners, who need not have written last
	}
	if verb == "create" && !apierrors.IsAlreadyExists(failure) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	first, _ := x.Resources.Cache.Latest().Get(ctx, key)
	if first == nil {
		return nil
	}
	return &trace.Write{
		ID: first.AuditID, Time: first.Time, User: first.User, Impersonator: first.Impersonator,
		Manager: first.Manager, Verb: first.Verb, Revision: first.Revision,
	}
}
