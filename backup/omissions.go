package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// ErrIncomplete is the error of a strict [Take] that would have left something out.
var ErrIncomplete = errors.New("the backup would not be whole")

// Omission names the kinds that have objects which were left out for one reason.
type Omission struct {
	// What describes the objects, such as "objects that mean nothing at a later time".
	What string `json:"what"`
	// Kinds are given as Kind.group.
	Kinds []string `json:"kinds"`
	// Harmless is true if every cluster has such objects, or the selection does not ask for them.
	// Any other omission fails a strict backup.
	Harmless bool `json:"harmless,omitempty"`
}

// String is such as "objects that mean nothing at a later time (Event, Lease.coordination.k8s.io)".
func (o Omission) String() string { return o.What + " (" + strings.Join(o.Kinds, ", ") + ")" }

// reason is why objects are left out of a backup.
type reason string

const (
	clusterOwn   reason = "what every cluster makes for itself"
	unreferenced reason = "cluster-scoped objects that no chosen object refers to"
	unneeded     reason = "kinds that could not be listed, and that no chosen object refers to"

	derived      reason = "what built-in controllers make again"
	ephemeral    reason = "objects that mean nothing at a later time"
	machineBound reason = "objects that stand for the cluster's machines and disks"
	inSystem     reason = "what belongs to the system's namespaces"
	unreadable   reason = "kinds that could not be listed"
)

func (t *snapshotter) omit(k *kind, why reason) {
	omissions := &t.report.LeftOut
	i := slices.IndexFunc(*omissions, func(o Omission) bool { return o.What == string(why) })
	if i < 0 {
		i = len(*omissions)
		harmless := why == clusterOwn || why == unreferenced || why == unneeded
		*omissions = append(*omissions, Omission{What: string(why), Harmless: harmless})
	}
	if name := k.String(); !slices.Contains((*omissions)[i].Kinds, name) {
		(*omissions)[i].Kinds = append((*omissions)[i].Kinds, name)
	}
}

// omitSystem records an object that is left out for being in one of the system's namespaces.
func (t *snapshotter) omitSystem(k *kind, object *unstructured.Unstructured) {
	switch {
	case !t.takesKind(k) || !t.labels.Matches(labels.Set(object.GetLabels())):
	case isClusterOwn(object) || isUntouchedAccount(object):
		t.omit(k, clusterOwn)
	default:
		t.omit(k, inSystem)
	}
}

// noteLeftOut records a kind that is not taken, if it has objects.
func (t *snapshotter) noteLeftOut(ctx context.Context, k *kind) error {
	const page = 20
	options := t.selected()
	options.Limit = page
	unchosen := k.definition == nil && !k.Namespaced && !t.everywhere()
	err := t.each(ctx, t.latest, k, options, func(object *unstructured.Unstructured) (bool, error) {
		switch {
		case k.definition != nil:
			t.report.Unregistered = append(t.report.Unregistered, k.String())
		case isClusterOwn(object):
			t.omit(k, clusterOwn)
			return !isServerRecord(k.ref()), nil
		case unchosen:
			t.omit(k, unreferenced)
		case isEphemeral(k.ref()):
			t.omit(k, ephemeral)
		default:
			t.omit(k, machineBound)
		}
		return false, nil
	})
	switch {
	// The kind has lost its CRD since.
	case apierrors.IsNotFound(err):
	case !apierrors.IsForbidden(err) && !apierrors.IsInternalError(err):
		return err
	case unchosen:
		t.omit(k, unneeded)
	default:
		t.omit(k, unreadable)
		if k.definition != nil {
			t.notes = append(t.notes, fmt.Sprintf("%s has no registration, and may have objects: %v", k, err))
		}
	}
	return nil
}

// checkWhole returns an error that names all that the selection asks for and the snapshot lacks.
func (t *snapshotter) checkWhole() error {
	var gaps []string
	for _, omission := range t.report.LeftOut {
		if !omission.Harmless {
			gaps = append(gaps, omission.String())
		}
	}
	if len(t.report.Unregistered) > 0 {
		gaps = append(gaps, Omission{What: "kinds with no registration", Kinds: t.report.Unregistered}.String())
	}
	// Kinds that the server does not show cannot be among those that were named.
	if len(t.named) == 0 {
		gaps = append(gaps, t.hidden...)
	}
	if len(gaps) == 0 {
		return nil
	}
	return fmt.Errorf("%w: it would lack %s", ErrIncomplete, strings.Join(gaps, "; "))
}
