package verbs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Action answers a create that stores nothing itself, such as a review. It
// returns nil if a plain success is all that it has to say.
type Action func(ctx context.Context, v view.View, r Request, obj kind.Object, dryRun bool) (kind.Object, error)

// Create stores a new object, or runs the Action at the request's path.
func (s *Service) Create(ctx context.Context, r Request, body Body, options metav1.CreateOptions) (Result, error) {
	if err := invalidOptions("CreateOptions", metav1validation.ValidateCreateOptions(&options)); err != nil {
		return Result{}, err
	}
	w, err := s.newWrite(r, "create", options.DryRun, options.FieldManager, options.FieldValidation)
	if err != nil {
		return Result{}, err
	}
	if r.Subresource != "" || !r.Kind.Stored() {
		result, err := w.act(ctx, body)
		return result, bounds.Shorten(err)
	}
	return w.create(ctx, func() (kind.Object, error) { return w.decode(ctx, body) })
}

// Add is Create for an object that the server has built, which it does not modify.
func (s *Service) Add(ctx context.Context, r Request, obj kind.Object) (Result, error) {
	w, err := s.newWrite(r, "create", nil, "", "")
	if err != nil {
		return Result{}, err
	}
	return w.create(ctx, func() (kind.Object, error) {
		own := kind.Copy(obj)
		own.GetObjectKind().SetGroupVersionKind(r.Kind.GroupVersionKind)
		w.endpoint.Codec.Default(own)
		return own, w.settleNamespace(own)
	})
}

// create stores the object that read returns. It calls read again for each attempt.
func (w *write) create(ctx context.Context, read func() (kind.Object, error)) (Result, error) {
	// A generated name may be taken. So many tries all fail only when the names are used up.
	const nameTries = 8
	tries := 0
	return w.commit(ctx, func(ctx context.Context) (Prepared, error) {
		obj, err := read()
		if err != nil {
			return Prepared{}, err
		}
		// A custom resource can be posted to an object's URL. That was authorized for the one name.
		if w.Name != "" && w.Name != obj.GetName() {
			if err := w.authorize(ctx, "create", "", obj.GetName()); err != nil {
				return Prepared{}, err
			}
		}
		generated := obj.GetName() == ""
		unstamp(obj)
		if obj, err = w.trackFields(w.endpoint.Codec.New(), obj); err != nil {
			return Prepared{}, err
		}
		return w.insert(ctx, obj, func(ctx context.Context, v view.View) error {
			tries++
			switch {
			case !generated:
				return w.alreadyExists(ctx, v, obj.GetName())
			case tries == nameTries:
				return apierrors.NewGenerateNameConflict(w.Kind.GroupResource(), obj.GetName(), 1)
			}
			return nil
		})
	})
}

func (w *write) alreadyExists(ctx context.Context, v view.View, name string) error {
	exists := apierrors.NewAlreadyExists(w.Kind.GroupResource(), name)
	current, _ := v.Get(ctx, w.Kind.Key(w.Namespace, name)) // it only adds to the message
	if current != nil && current.Terminating {
		exists.ErrStatus.Message = "object is being deleted: " + exists.ErrStatus.Message
	}
	return exists
}

// insert is the end of every write that makes an object. It leaves it to the commit to find that the name
// is taken, so a create reads nothing of its own collection. See Prepared.nameTaken.
func (w *write) insert(ctx context.Context, obj kind.Object, nameTaken func(context.Context, view.View) error) (Prepared, error) {
	parents, err := w.checkParents(ctx, obj)
	if err != nil {
		return Prepared{}, err
	}
	if obj, err = w.mutate(ctx, admissionv1.Create, obj, nil); err != nil {
		return Prepared{}, err
	}
	if err := w.settleNamespace(obj); err != nil {
		return Prepared{}, err
	}
	stamp(obj)
	if err := w.prepareAndValidate(ctx, obj, nil); err != nil {
		return Prepared{}, err
	}
	if err := w.admit(ctx, admissionv1.Create, obj, nil); err != nil {
		return Prepared{}, err
	}
	if err := w.finish(ctx, obj, nil); err != nil {
		return Prepared{}, err
	}
	usage, err := w.admitUsage(ctx, obj, nil)
	if err != nil {
		return Prepared{}, err
	}
	prepared, err := w.storeNew(ctx, obj, parents)
	if errors.Is(err, store.ErrExists) && nameTaken != nil { // as a dry run has found
		err = cmp.Or(nameTaken(ctx, w.view), err)
	}
	prepared.Result.Created, prepared.nameTaken, prepared.usage = true, nameTaken, usage
	return prepared, err
}

// stamp sets the metadata that the server gives a new object.
func stamp(obj kind.Object) {
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(names.SimpleNameGenerator.GenerateName(obj.GetGenerateName()))
	}
	unstamp(obj)
	obj.SetUID(uuid.NewUUID())
	obj.SetCreationTimestamp(metav1.Now())
}

// unstamp drops the metadata that is not a client's to set.
func unstamp(obj kind.Object) {
	obj.SetUID("")
	obj.SetCreationTimestamp(metav1.Time{})
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetSelfLink("")
}

func (w *write) storeNew(ctx context.Context, obj kind.Object, parents []store.Requirement) (Prepared, error) {
	if !w.dryRun {
		if revision, _ := parseRevision(obj.GetResourceVersion()); revision != 0 {
			return Prepared{}, errors.New("resourceVersion should not be set on objects to be created")
		}
		obj.SetResourceVersion("0") // the gap that the commit fills
	}
	saved, err := w.rules.Save(ctx, obj)
	if err != nil {
		return Prepared{}, err
	}
	if err := w.checkSize(saved, nil); err != nil {
		return Prepared{}, err
	}
	if w.dryRun {
		current, err := w.view.Get(ctx, w.Kind.Key(w.Namespace, obj.GetName()))
		if err != nil {
			return Prepared{}, err
		}
		if current != nil {
			return Prepared{}, store.ErrExists
		}
		return ready(answerFrom(ctx, w.rules, w.endpoint, saved.JSON))
	}
	change, err := w.change(obj, saved, nil)
	if err != nil {
		return Prepared{}, err
	}
	change.Requires = parents
	return w.storing(change), nil
}

// checkParents refuses an object whose CRD or namespace is missing or going.
// It returns the same conditions for the commit, which has the last word.
func (w *write) checkParents(ctx context.Context, obj kind.Object) ([]store.Requirement, error) {
	var parents []store.Requirement
	review := w.review(admissionv1.Create, obj, nil)
	if definition := w.Kind.Definition; definition != nil {
		crd, err := w.view.Get(ctx, definition.Key)
		switch {
		case err != nil:
			return nil, err
		case crd == nil || crd.UID != w.Kind.Collection.Definition:
			return nil, apierrors.NewGenericServerResponse(404, "", schema.GroupResource{}, "", "", 0, false)
		case crd.Terminating:
			return nil, review.Forbid(errors.New("create not allowed while custom resource definition is terminating"))
		}
		parents = append(parents, store.Requirement{Key: definition.Key, UID: crd.UID})
	}
	if !w.Kind.Namespaced || w.service.Admission.AnyNamespace {
		return parents, nil
	}
	key := kind.BuiltinKey(kind.Namespaces, "", w.Namespace)
	namespace, err := w.view.Get(ctx, key)
	switch {
	case err != nil:
		return nil, err
	case namespace == nil:
		return nil, apierrors.NewNotFound(corev1.Resource(kind.Namespaces), w.Namespace)
	case namespace.Terminating:
		refusal := review.Forbid(
			fmt.Errorf("unable to create new content in namespace %s because it is being terminated", w.Namespace),
		)
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{
			{
				Type:    corev1.NamespaceTerminatingCause,
				Field:   "metadata.namespace",
				Message: fmt.Sprintf("namespace %s is being terminated", w.Namespace),
			},
		}
		return nil, refusal
	}
	return append(parents, store.Requirement{Key: key, UID: namespace.UID}), nil
}

func (w *write) act(ctx context.Context, body Body) (Result, error) {
	path := w.Kind.GroupResource().String()
	if w.Subresource != "" {
		path += "/" + w.Subresource
	}
	action := w.service.Actions[path]
	if action == nil {
		return Result{}, apierrors.NewMethodNotSupported(w.Kind.GroupResource(), "create")
	}
	obj, err := w.decode(ctx, body)
	if err != nil {
		return Result{}, err
	}
	// A review loses its stamps. A Binding, or the object of a subresource, keeps them: its UID is a precondition.
	if w.Subresource == "" && w.Kind.Group != corev1.GroupName {
		unstamp(obj)
	}
	if w.endpoint.Fields != nil {
		if obj, err = w.trackFields(w.endpoint.Codec.New(), obj); err != nil {
			return Result{}, err
		}
	}
	w.Views = w.service.viewsOf(w.Request)
	if w.view, err = w.Views.View(ctx); err != nil {
		return Result{}, err
	}
	if obj, err = w.mutate(ctx, admissionv1.Create, obj, nil); err != nil {
		return Result{}, err
	}
	if err := w.admit(ctx, admissionv1.Create, obj, nil); err != nil {
		return Result{}, err
	}
	reply, err := action(ctx, w.view, w.Request, obj, w.dryRun)
	if err != nil {
		return Result{}, err
	}
	if reply == nil {
		return Result{Status: &metav1.Status{Status: metav1.StatusSuccess, Code: 201}, Created: true}, nil
	}
	data, err := json.Marshal(reply)
	return Result{JSON: data, Created: true}, err
}
