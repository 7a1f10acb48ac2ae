package main

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// validator refuses a Site whose host another has, which no schema could know.
type validator struct{ client.Reader }

func (v validator) ValidateCreate(ctx context.Context, site *Site) (admission.Warnings, error) {
	hosts := directory()
	if err := v.Get(ctx, client.ObjectKeyFromObject(hosts), hosts); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if holder, taken := hosts.Data[site.Spec.Host]; taken {
		return nil, fmt.Errorf("the host %s belongs to %s", site.Spec.Host, holder)
	}
	return nil, nil
}

func (validator) ValidateUpdate(context.Context, *Site, *Site) (admission.Warnings, error) {
	return nil, nil
}

func (validator) ValidateDelete(context.Context, *Site) (admission.Warnings, error) { return nil, nil }
