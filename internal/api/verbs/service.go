// Package verbs has the verbs of the API, written once for every kind.
// Objects come in as request bodies and go out as JSON in the request's
// version. Errors are Status errors where a client can act on them.
package verbs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/expression"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Service carries out requests. Its exported fields are set before first use.
type Service struct {
	Cache     *view.Cache
	Feed      *feed.Feed
	Committer Committer
	// Scan, CollectionsIn, Owners and Claimants are the store's.
	Scan          store.Scan
	CollectionsIn func(ctx context.Context, namespace string) ([]store.Collection, error)
	Owners        func(ctx context.Context, uids []string) ([]string, error)
	Claimants     func(ctx context.Context, claims ...string) (map[string]store.Key, error)
	Admission     *admission.Chain
	// Authorize refuses what a user may not do, for the rights that a write turns out to need.
	Authorize func(ctx context.Context, views view.Source, action authorizer.AttributesRecord) error
	// MaxObjectBytes bounds a stored object.
	MaxObjectBytes int64
	// DisableFastPaths leaves to the libraries what the verbs otherwise do with faster code of their own.
	DisableFastPaths bool
	// BookmarkEvery is how often a watch that asks for bookmarks gets one.
	BookmarkEvery time.Duration
	// Indexes holds the indexes of declared fields, and MaxQueryCost bounds the work of one query. See queryMeter.
	Indexes      fieldindex.Store
	MaxQueryCost int64
	// Filters compiles the conditions of queries.
	Filters expression.Filters
	// Actions answer the creates that store nothing themselves, by resource and
	// subresource, such as "pods/eviction".
	Actions map[string]Action

	contended keyLocks
	// charging queues the writes that are charged to the quotas of one namespace.
	charging keyLocks
}

// Committer makes a batch durable, as commit.Committer does.
type Committer interface {
	Commit(ctx context.Context, batch store.Batch) ([]store.Record, error)
}

// Request addresses a collection, an object or a subresource.
type Request struct {
	Kind                         *kind.Kind
	Namespace, Name, Subresource string
	User                         user.Info
	// Impersonator is the real caller, if User is impersonated.
	Impersonator string
	// Views is where the request reads. If it is nil, the request asks the store for a fresh view of its own.
	Views view.Source
	// Frozen is set if Views always gives one view of the past. A read then serves no other revision.
	Frozen bool
	// Where, if set, is a further condition on the objects of a query or a watch.
	Where *expression.Filter
	// Agent owns the fields of a write that names no field manager.
	Agent string
	// Cause, if set, is the delete that this request carries on.
	Cause string
	// Trusted requests are the server's own, and skip admission.
	Trusted bool
	// Untracked makes Add and Modify leave managedFields as they are.
	Untracked bool
	// Decoded, if set, is the caller's own cache of objects. Only an Untracked Add or Modify may have one.
	Decoded Decoded
}

// Decoded is a cache of objects as Go values, which saves their decoding.
type Decoded interface {
	// Lookup returns a stored object, or nil. The verbs do not modify it.
	Lookup(stored *storage.Object) kind.Object
	// Keep takes over an object that is about to be committed, with the value that it is to have.
	Keep(obj kind.Object, value store.Template)
	// Discard is called if the write then fails.
	Discard(key store.Key)
}

// Result is the answer to a request for one object.
type Result struct {
	// JSON is the object, unless Status is set.
	JSON    []byte
	Status  *metav1.Status
	Created bool
	// Pending is set if a delete has left the object in place.
	Pending bool
	// stored, if set, is the revision that JSON shows.
	stored *storage.Object
}

func (s *Service) viewsOf(r Request) view.Source {
	if r.Views == nil {
		return s.Cache.Fresh()
	}
	return r.Views
}

func (r Request) key() store.Key { return r.Kind.Key(r.Namespace, r.Name) }

func (r Request) notFound() error { return apierrors.NewNotFound(r.Kind.GroupResource(), r.Name) }

// Get returns an object, at resourceVersion or later.
func (s *Service) Get(ctx context.Context, r Request, resourceVersion string) (Result, error) {
	revision, err := parseRevision(resourceVersion)
	if err != nil {
		return Result{}, err
	}
	r.Views = s.viewsOf(r)
	var current *storage.Object
	for again := true; again; again = errors.Is(err, store.ErrCompacted) {
		var v view.View
		if v, err = s.viewAtLeast(ctx, r, revision); err == nil {
			current, err = v.Get(ctx, r.key())
		}
	}
	if err != nil {
		return Result{}, err
	}
	if current == nil {
		return Result{}, r.notFound()
	}
	return answer(ctx, r, current)
}

// answer shows a stored object as the request's path does.
func answer(ctx context.Context, r Request, stored *storage.Object) (Result, error) {
	if r.Kind.TypeOf(r.Subresource) == r.Kind.GroupVersionKind {
		data, err := JSONOf(ctx, r.Kind, stored)
		return Result{JSON: data, stored: stored}, err
	}
	rules, err := r.Kind.Rules.Get()
	if err != nil {
		return Result{}, err
	}
	result, err := answerFrom(ctx, rules, rules.Endpoints[r.Subresource], stored.Value)
	return result, blame(ctx, r.Kind, stored, err)
}

func answerFrom(ctx context.Context, rules *kind.Rules, endpoint *kind.Endpoint, stored []byte) (Result, error) {
	obj, err := rules.Load(ctx, stored)
	if err == nil && endpoint.Projection != nil {
		obj, err = endpoint.Projection.Answer(obj)
	}
	if err != nil {
		return Result{}, err
	}
	marshal := kind.MarshalJSON
	if rules.Marshal != nil {
		marshal = rules.Marshal
	}
	data, err := marshal(obj)
	return Result{JSON: data}, err
}

// settled reports whether a stored object is already just as a kind shows it.
func settled(k *kind.Kind, stored *storage.Object) bool {
	return stored.Schema == k.Schema && k.StoredAs == k.GroupVersionKind
}

// JSONOf returns a stored object as JSON of a kind. Most often that is the stored bytes, and nothing is compiled.
func JSONOf(ctx context.Context, k *kind.Kind, stored *storage.Object) ([]byte, error) {
	if stored.Lost() {
		return nil, unreadableError(k, stored)
	}
	if settled(k, stored) {
		return stored.Value, nil
	}
	convert := func() ([]byte, error) {
		rules, err := k.Rules.Get()
		if err != nil {
			return nil, err
		}
		shown, err := answerFrom(ctx, rules, rules.Endpoints[""], stored.Value)
		if bytes.Equal(shown.JSON, stored.Value) {
			return stored.Value, nil
		}
		return shown.JSON, blame(ctx, k, stored, err)
	}
	// The kind may be that of an uncommitted CRD, whose generation another schema can still take. So nothing is memoized.
	if view.OverlayOf(ctx) != nil {
		return convert()
	}
	return stored.Encoded(encodingKey(k), convert)
}

func encodingKey(k *kind.Kind) storage.EncodingKey {
	return storage.EncodingKey{Type: k.GroupVersionKind, Schema: k.Schema}
}

// templateOf cuts an object's JSON at its resourceVersion.
func templateOf(data []byte) (store.Template, error) {
	found := gjson.GetBytes(data, "metadata.resourceVersion")
	if found.Type != gjson.String || found.Index == 0 {
		return store.Template{}, errors.New("the object has lost its resourceVersion")
	}
	return store.Template{Before: data[:found.Index+1], After: data[found.Index+len(found.Raw)-1:]}, nil
}

// parseRevision returns 0 for "any" and for none.
func parseRevision(resourceVersion string) (int64, error) {
	if resourceVersion == "" {
		return 0, nil
	}
	revision, err := strconv.ParseUint(resourceVersion, 10, 63)
	if err != nil {
		return 0, field.Invalid(field.NewPath("resourceVersion"), resourceVersion, err.Error())
	}
	return int64(revision), nil
}

func formatRevision(revision int64) string { return strconv.FormatInt(revision, 10) }

// viewAtLeast returns a current view, and gives a revision from the future a moment to arrive.
func (s *Service) viewAtLeast(ctx context.Context, r Request, revision int64) (view.View, error) {
	v, err := s.viewsOf(r).View(ctx)
	if err != nil || v.Revision() >= revision {
		return v, err
	}
	if r.Frozen {
		return nil, notFrozenRevision(revision, v)
	}
	const patience = 3 * time.Second
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = s.Feed.Await(waiting, revision)
	if err == nil {
		return s.viewsOf(r).View(ctx) // which may refuse a request that has waited into another tenant's namespace
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	tooLarge := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", revision, s.Feed.Revision()), 1)
	tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{
		{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"},
	}
	return nil, tooLarge
}

func invalidOptions(name string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return bounds.Invalid(schema.GroupKind{Group: metav1.GroupName, Kind: name}, "", errs)
}

// Collection returns the request for the collection that holds r's object.
func (r Request) Collection() Request {
	r.Name, r.Subresource = "", ""
	return r
}
