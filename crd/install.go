package crd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// InstallOptions say what [Factory.Install] may do to a definition that exists.
type InstallOptions struct {
	// CreateOnly leaves it as it is.
	CreateOnly bool
	// Force makes an update that is not [Report.Safe], unless it changes the scope. The objects of a
	// dropped version are first migrated, so that they stay readable.
	Force bool
	// Strict refuses an update with any [Change], even if no stored object is harmed.
	Strict bool
	// Progress gets each result once it is known. Calls do not overlap.
	Progress func(Result)
}

// Action is what an install does to a definition.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
)

// Result is the outcome for one definition.
type Result struct {
	// Name is the definition's.
	Name string
	// Action is empty if the definition was refused. One that was written can still fail to be served.
	Action Action
	// Report is that of the upgrade check, if there was an update to check.
	Report Report
	// Err is why the definition is not served as it was given.
	Err error
}

// Install creates or updates the definitions concurrently, and waits until each is established and in discovery.
// It returns a result for each, in order, and an error that joins theirs.
//
// An update replaces the spec, and adds to the labels, annotations, finalizers and owners. It is refused with an
// [UnsafeError] unless the upgrade check finds it safe. If nothing differs, nothing is written.
// A field that another manager owns stays that manager's.
func (f *Factory) Install(ctx context.Context, definitions []*Definition, options InstallOptions) ([]Result, error) {
	return f.newBatch(options).run(ctx, definitions)
}

// Check tells what [Factory.Install] would do, and writes nothing. If the caller may write CRDs, the server
// validates each in a dry run.
func (f *Factory) Check(ctx context.Context, definitions []*Definition, options InstallOptions) ([]Result, error) {
	b := f.newBatch(options)
	b.dryRun = []string{metav1.DryRunAll}
	return b.run(ctx, definitions)
}

// Installation is an install in the background.
type Installation struct {
	done    chan struct{}
	results []Result
	err     error
}

// Start runs [Factory.Install] in the background, until it is done or the context ends.
func (f *Factory) Start(ctx context.Context, definitions []*Definition, options InstallOptions) *Installation {
	copies := make([]*Definition, len(definitions))
	for i, definition := range definitions {
		copies[i] = definition.DeepCopy()
	}
	installation := &Installation{done: make(chan struct{})}
	go func() {
		defer close(installation.done)
		installation.results, installation.err = f.Install(ctx, copies, options)
	}()
	return installation
}

// Wait returns the outcome. If the context ends first, the install goes on and Wait can be called again.
func (i *Installation) Wait(ctx context.Context) ([]Result, error) {
	select {
	case <-i.done:
		return slices.Clone(i.results), i.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// batch is one call of Install or Check.
type batch struct {
	*Factory
	InstallOptions
	dryRun    []string
	writers   *semaphore.Weighted
	discovery *discoveryView
}

func (f *Factory) newBatch(options InstallOptions) *batch {
	const writers = 8
	return &batch{
		Factory:        f,
		InstallOptions: options,
		writers:        semaphore.NewWeighted(writers),
		discovery:      f.newDiscoveryView(),
	}
}

func (b *batch) run(ctx context.Context, definitions []*Definition) ([]Result, error) {
	if b.Force && b.Strict {
		return nil, errors.New("an install cannot be both forced and strict")
	}
	results := make([]Result, len(definitions))
	byName := map[string][]*Definition{}
	for i, definition := range definitions {
		results[i].Name = fmt.Sprint("definition ", i)
		if definition != nil {
			results[i].Name = nameOf(definition)
			byName[results[i].Name] = append(byName[results[i].Name], definition)
		}
	}
	var running sync.WaitGroup
	var reporting sync.Mutex
	for i, definition := range definitions {
		running.Go(func() {
			result := &results[i]
			result.Err = b.install(ctx, definition, byName[result.Name], result)
			if b.Progress != nil {
				reporting.Lock()
				defer reporting.Unlock()
				b.Progress(*result)
			}
		})
	}
	running.Wait()
	var errs []error
	for _, result := range results {
		if result.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", result.Name, result.Err))
		}
	}
	return results, errors.Join(errs...)
}

func (b *batch) install(ctx context.Context, definition *Definition, namesakes []*Definition, result *Result) error {
	if definition == nil {
		return errors.New("is nil")
	}
	if slices.ContainsFunc(namesakes, func(other *Definition) bool {
		return other != definition && !sameJSON(other.Spec, definition.Spec)
	}) {
		return errors.New("is given more than once, with different specs")
	}
	wanted, err := normalize(definition)
	if err != nil {
		return err
	}
	// Each conflict means that another writer has finished, so only one that never stops can exhaust these attempts.
	const attempts = 50
	for attempt := 1; ; attempt++ {
		before, live, err := b.write(ctx, wanted, result)
		switch {
		case errors.Is(err, errTerminating) && b.dryRun == nil:
			if err := b.awaitGone(ctx, before); err != nil {
				return err
			}
		case (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, errAgain)) &&
			attempt < attempts:
		case err != nil || b.dryRun != nil:
			return err
		default:
			return b.settle(ctx, before, live)
		}
	}
}

// settle waits until a definition is served, and clears up after the versions that it has dropped.
func (b *batch) settle(ctx context.Context, before, live *Definition) error {
	updated := before != nil && before.Generation != live.Generation
	err := b.awaitServed(ctx, b.discovery, live, updated)
	if err != nil || !updated ||
		findVersion(before, func(v definedVersion) bool { return versionNamed(live, v.Name) == nil }) == nil {
		return err
	}
	if _, err := b.forgetVersions(ctx, live); err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("is updated, but its objects' managed fields name a dropped version; migrate it: %w", err)
	}
	return nil
}

var (
	errTerminating = errors.New("is being removed")
	errAgain       = errors.New("keeps being changed by others")
)

// write makes one attempt, which holds only if the definition stays as it was checked.
func (b *batch) write(ctx context.Context, wanted *Definition, result *Result) (before, after *Definition, err error) {
	if err := b.writers.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	defer b.writers.Release(1)
	switch before, err = b.Get(ctx, wanted.Name); {
	case apierrors.IsNotFound(err):
		after, err = b.definitions.Create(ctx, wanted, metav1.CreateOptions{FieldManager: b.manager, DryRun: b.dryRun})
		err = cmp.Or(b.record(result, Created, err), b.predictNameConflict(ctx, wanted, &Definition{}))
	case err == nil && before.DeletionTimestamp != nil:
		err = errTerminating
	case err == nil:
		after, err = b.update(ctx, before, wanted, result)
	}
	return before, after, err
}

func (b *batch) update(ctx context.Context, live, wanted *Definition, result *Result) (*Definition, error) {
	next := overlay(live, wanted)
	if b.CreateOnly || sameJSON(live, next) {
		return live, b.record(result, Unchanged, nil)
	}
	if err := b.checkUpgrade(ctx, live, next, result); err != nil {
		return nil, err
	}
	bridge := withStoredVersions(next, live)
	updated, err := b.definitions.Update(ctx, bridge, metav1.UpdateOptions{FieldManager: b.manager, DryRun: b.dryRun})
	if err == nil && b.dryRun == nil {
		updated, err = b.keepOwners(ctx, live, updated)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, errAgain
	case err != nil || b.dryRun != nil:
		return updated, cmp.Or(b.record(result, Updated, err), b.predictNameConflict(ctx, wanted, live))
	case len(bridge.Spec.Versions) > len(next.Spec.Versions):
		result.Action = Updated
		if _, err := b.Migrate(ctx, wanted.Name, MigrateOptions{Force: true}); err != nil {
			return nil, fmt.Errorf("is updated, but still has its old versions: %w", err)
		}
		return nil, errAgain
	case updated.ResourceVersion == live.ResourceVersion:
		// The difference was in a field that this server does not keep.
		return updated, b.record(result, Unchanged, nil)
	}
	return updated, b.record(result, Updated, nil)
}

func (b *batch) record(result *Result, action Action, err error) error {
	// A check needs no right to write. Only the message tells the authorizer's 403 from a webhook's.
	if b.dryRun != nil && apierrors.IsForbidden(err) &&
		strings.Contains(err.Error(), " resource \""+definitionsResource) {
		err = nil
	}
	if err == nil && result.Action == "" {
		result.Action = action
	}
	return err
}

// predictNameConflict does for a dry run what the server does only once a definition is stored.
func (b *batch) predictNameConflict(ctx context.Context, wanted, live *Definition) error {
	if b.dryRun == nil || sameJSON(wanted.Spec.Names, live.Status.AcceptedNames) {
		return nil
	}
	if err := b.findRival(ctx, wanted); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// checkUpgrade puts the report of the upgrade check into the result, and refuses an update that the options do not allow.
func (b *batch) checkUpgrade(ctx context.Context, live, next *Definition, result *Result) error {
	report, err := b.compare(ctx, live, next)
	// After a migration, the report to keep is the one from before it.
	if result.Action == "" {
		result.Report = report
	}
	switch {
	case report.has(ScopeChanged), !b.Force && !report.Safe(), b.Strict && len(report.Changes) > 0:
		return &UnsafeError{Report: report}
	case err != nil && !b.Force:
		return fmt.Errorf("check the update against the stored objects: %w", err)
	}
	return nil
}

func sameJSON[T any](a, b T) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
