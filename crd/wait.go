package crd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/toolkit/follow"
)

// ErrNameConflict means that another CRD of the group has a name that this one asks for.
// The CRD stays in the cluster, and gets the name once it is free.
var ErrNameConflict = errors.New("name conflict")

func isEstablished(d *Definition) bool {
	return apihelpers.IsCRDConditionTrue(d, apiextensionsv1.Established)
}

// isReady goes by the names, as a condition does not tell which spec it is about.
func isReady(d *Definition) bool {
	return isEstablished(d) && sameJSON(d.Spec.Names, d.Status.AcceptedNames)
}

// awaitServed waits until a definition is established under its names, and in discovery. An update changes
// no condition; for one, reading it back at least lets the server's own watch of CRDs come first.
func (f *Factory) awaitServed(ctx context.Context, discovery *discoveryView, live *Definition, updated bool) error {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	created := !updated
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		// If discovery is slow to agree, another writer may have changed the definition.
		if updated || !isReady(live) || pause == longestPause {
			current, err := f.awaitEstablished(ctx, live.Name)
			if err != nil {
				return err
			}
			live, updated = current, false
		}
		listed, err := discovery.shows(ctx, live)
		if listed && (created || f.routes(ctx, live)) {
			return nil
		}
		if ended := sleep(ctx, pause); ended != nil {
			return fmt.Errorf("is established, but not in discovery: %w", errors.Join(ended, err))
		}
	}
}

// routes is false while a served version has no route, as on kube-apiserver a new one can lack after discovery shows it.
// It asks for an object that is not there, which needs no conversion. A route's 404 names the object.
func (f *Factory) routes(ctx context.Context, live *Definition) bool {
	const absent = "coracle-route-probe"
	var namespace string
	if live.Spec.Scope == apiextensionsv1.NamespaceScoped {
		namespace = metav1.NamespaceDefault
	}
	for _, version := range live.Spec.Versions {
		if !version.Served {
			continue
		}
		route := f.dynamic.Resource(resourceOf(live, version.Name)).Namespace(namespace)
		_, err := route.Get(ctx, absent, metav1.GetOptions{})
		if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
			if details := refusal.Status().Details; details == nil || details.Name != absent {
				return false
			}
		}
	}
	return true
}

func (f *Factory) awaitEstablished(ctx context.Context, name string) (live *Definition, err error) {
	err = follow.Until(ctx, f.definitions, name, func(object metav1.Object) (bool, error) {
		live, _ = object.(*Definition)
		if live == nil || live.DeletionTimestamp != nil {
			return false, errors.New("it was removed meanwhile")
		}
		if isReady(live) {
			return true, nil
		}
		return false, f.nameConflict(ctx, live)
	})
	if err != nil && !errors.Is(err, ErrNameConflict) {
		err = fmt.Errorf("wait until it is established: %w", err)
	}
	return live, err
}

// nameConflict looks for the CRD that has the name, as the condition may be about an earlier spec or a removed rival.
func (f *Factory) nameConflict(ctx context.Context, d *Definition) error {
	condition := apihelpers.FindCRDCondition(d, apiextensionsv1.NamesAccepted)
	if condition == nil || condition.Status != apiextensionsv1.ConditionFalse {
		return nil
	}
	err := f.findRival(ctx, d)
	if err != nil && !errors.Is(err, ErrNameConflict) {
		return fmt.Errorf("%w: %s", ErrNameConflict, condition.Message)
	}
	return err
}

// findRival returns an ErrNameConflict that names the CRD with one of a definition's names, if there is one.
func (f *Factory) findRival(ctx context.Context, d *Definition) error {
	definitions := f.metadata.Resource(apiextensionsv1.SchemeGroupVersion.WithResource(definitionsResource))
	all, err := definitions.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, other := range all.Items {
		if _, group, _ := strings.Cut(other.Name, "."); group != d.Spec.Group || other.Name == d.Name {
			continue
		}
		rival, err := f.Get(ctx, other.Name)
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		if name := sharedName(d.Spec.Names, rival.Status.AcceptedNames); name != "" {
			return fmt.Errorf("%w: %q is already in use by %s", ErrNameConflict, name, rival.Name)
		}
	}
	return nil
}

func sharedName(wanted, taken apiextensionsv1.CustomResourceDefinitionNames) string {
	for _, name := range []string{wanted.Kind, wanted.ListKind} {
		if name == taken.Kind || name == taken.ListKind {
			return name
		}
	}
	for _, name := range append([]string{wanted.Plural, wanted.Singular}, wanted.ShortNames...) {
		if name == taken.Plural || name == taken.Singular || slices.Contains(taken.ShortNames, name) {
			return name
		}
	}
	return ""
}

// The pauses between looks at discovery, which cannot be watched.
const shortestPause, longestPause = 5 * time.Millisecond, 500 * time.Millisecond

// poll asks until done says yes.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		finished, err := done()
		if finished {
			return nil
		}
		if ended := sleep(ctx, pause); ended != nil {
			return errors.Join(ended, err)
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
