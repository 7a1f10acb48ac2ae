package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/coracle/coracle/internal/toolkit/remote"
)

var (
	// errRetryNewerVersion means that the list failed at this resourceVersion, but may work at a newer one.
	errRetryNewerVersion = errors.New("the server moved on before all was read")
	// errNoConsistentList means that the server cannot list every kind at any one resourceVersion.
	errNoConsistentList = errors.New("the server cannot list at a given resourceVersion")
)

// currentVersion returns the resourceVersion of the server's latest write.
func currentVersion(ctx context.Context, server *remote.Server) (string, error) {
	definitions, err := server.Definitions(ctx)
	if err != nil {
		return "", err
	}
	list, err := server.Metadata.Resource(definitions).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", fmt.Errorf("read the CRDs: %w", err)
	}
	return list.ResourceVersion, nil
}

// moment reads every collection as it was at one resourceVersion.
//
// resourceVersions compare only within one database. A kind that is kept in another, as with kube-apiserver's
// --etcd-servers-overrides, would be read as it was when that database happened to have the same number.
type moment struct {
	server  *remote.Server
	version string
	// ownClock tells, of each kind that was checked, whether it has resourceVersions of its own.
	ownClock map[schema.GroupResource]bool
}

// list is a [lister]. It reads a kind that has a clock of its own as it is now.
func (m *moment) list(
	ctx context.Context, address schema.GroupVersionResource, namespace string, options metav1.ListOptions,
) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		exact := options
		exact.Limit = cmp.Or(exact.Limit, objectsPage)
		exact.ResourceVersion, exact.ResourceVersionMatch = m.version, metav1.ResourceVersionMatchExact
		for !m.ownClock[address.GroupResource()] {
			page, err := m.page(ctx, address, namespace, exact)
			if m.ownClock[address.GroupResource()] {
				break
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
			exact.Continue, exact.ResourceVersion, exact.ResourceVersionMatch = page.GetContinue(), "", ""
			if exact.Continue == "" {
				return
			}
		}
		listLatest(m.server)(ctx, address, namespace, options)(yield)
	}
}

// page reads one page at the moment's version, and checks the kind's clock if that has not been done.
// Its results mean nothing if the kind turns out to have its own.
func (m *moment) page(
	ctx context.Context, address schema.GroupVersionResource, namespace string, options metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	read := func(ctx context.Context) (*unstructured.UnstructuredList, error) {
		page, err := m.server.Dynamic.Resource(address).Namespace(namespace).List(ctx, options)
		if err == nil && page.GetResourceVersion() != m.version {
			err = fmt.Errorf("%w: asked for %q, it gave %q", errNoConsistentList, m.version, page.GetResourceVersion())
		}
		return page, classify(err)
	}
	if _, checked := m.ownClock[address.GroupResource()]; checked {
		return read(ctx)
	}
	// If a kind's clock is behind, the server waits for it to catch up, and the client retries, for 40 seconds in all.
	const patience = 500 * time.Millisecond
	impatient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The client would log the end of a response that is merely long.
	page, err := read(klog.NewContext(impatient, logr.Discard()))
	slow := err != nil && impatient.Err() != nil
	if err != nil && !slow && !errors.Is(err, errRetryNewerVersion) && !errors.Is(err, errNoConsistentList) {
		return nil, err
	}
	if err := m.checkClock(ctx, address, namespace, options.FieldSelector); err != nil {
		return nil, classify(err)
	}
	if slow && !m.ownClock[address.GroupResource()] {
		return read(ctx)
	}
	return page, err
}

// checkClock finds out whether a kind has a clock of its own. If it shares that of the CRDs, its
// latest resourceVersion lies between two of theirs that are read before and after it.
func (m *moment) checkClock(ctx context.Context, address schema.GroupVersionResource, namespace, fields string) error {
	latest := func() (string, error) {
		options := metav1.ListOptions{Limit: 1, FieldSelector: fields}
		list, err := m.server.Dynamic.Resource(address).Namespace(namespace).List(ctx, options)
		if err != nil {
			return "", err
		}
		return list.GetResourceVersion(), nil
	}
	version, err := latest()
	if err != nil {
		return err
	}
	// If the kind is still at the version of the backup, it is read whole on any clock.
	if version == m.version {
		m.ownClock[address.GroupResource()] = false
		return nil
	}
	var readings []uint64
	shared := func() (string, error) { return currentVersion(ctx, m.server) }
	for _, read := range []func() (string, error){shared, latest, shared} {
		if version, err = read(); err != nil {
			return err
		}
		number, _ := strconv.ParseUint(version, 10, 64) // one that is no number counts as 0, and is out of order
		readings = append(readings, number)
	}
	m.ownClock[address.GroupResource()] = !slices.IsSorted(readings)
	return nil
}

// inconsistency names the kinds that were not read at the moment's version, or is "" if there are none.
func (m *moment) inconsistency() string {
	var names []string
	for resource, own := range m.ownClock {
		if own {
			names = append(names, resource.String())
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return fmt.Sprintf("%s have resourceVersions of their own, and were read as they then were; the rest is at %s",
		strings.Join(names, " and "), m.version)
}

const objectsPage = 250

// classify marks the failures of an exact list that a newer resourceVersion may cure, and those that none will.
func classify(err error) error {
	switch {
	// A kind that is not found has lost its CRD since.
	case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", errRetryNewerVersion, err)
	// A version that is too large means that the server has gone back, or is far behind another.
	case apierrors.IsBadRequest(err), apierrors.IsInvalid(err),
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
		return fmt.Errorf("%w: %w", errNoConsistentList, err)
	}
	return err
}
