package crd

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/coracle/coracle/internal/toolkit/managers"
)

// keepOwners gives the fields that an update took back to their managers, whose next apply would otherwise conflict.
func (f *Factory) keepOwners(ctx context.Context, before, updated *Definition) (*Definition, error) {
	ctx, cancel := managers.FollowUp(ctx)
	defer cancel()
	// The server writes the status right after an update, so conflicts are usual.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if managers.GiveBack(before.ManagedFields, updated.ManagedFields, f.manager) == nil {
			return nil
		}
		latest, err := f.Get(ctx, updated.Name)
		if err != nil {
			return err
		}
		latest.ManagedFields = managers.GiveBack(before.ManagedFields, latest.ManagedFields, f.manager)
		_, err = f.definitions.Update(ctx, latest, metav1.UpdateOptions{FieldManager: f.manager})
		return err
	})
	if err != nil {
		//nolint:errorlint // A conflict here must not make the install start again and find nothing to do.
		return nil, fmt.Errorf("is updated, but its fields could not be given back to their managers: %v", err)
	}
	return updated, nil
}
