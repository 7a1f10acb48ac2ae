package services

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// allocator finds a Service its addresses and node ports. It only picks: the commit claims them,
// and if another Service has been quicker, the write starts over.
type allocator struct {
	env  define.Environment
	name string
	// old is nil for a create.
	spec, old *corev1.ServiceSpec
	// dryRun skips two checks, as on kube-apiserver: that an address is free, and that a node port is in the range.
	dryRun bool
	// held are the claims that the Service has already.
	held map[string]bool
	// chosen are the claims that this write has asked for or picked, and that no pick may repeat.
	chosen map[string]bool
	check  *define.Checker
}

func newAllocator(env define.Environment, service, old *corev1.Service, dryRun bool) *allocator {
	a := &allocator{
		env: env, name: service.Name, spec: &service.Spec, dryRun: dryRun,
		chosen: claimSet(service), check: define.NewChecker(env.API).At("spec"),
	}
	if old != nil {
		a.old, a.held = &old.Spec, claimSet(old)
	}
	return a
}

// allocate ends at the first step that fails, so its errors come alone, and before those of validation.
func (a *allocator) allocate(ctx context.Context) error {
	spec := a.spec
	if !hasClusterIP(spec) {
		return nil
	}
	if !a.keepsAddressing() {
		if err := a.chooseFamilies(); err != nil {
			return err
		}
		if err := a.allocateAddresses(ctx); err != nil {
			return err
		}
	}
	if !hasNodePorts(spec) {
		return nil
	}
	return a.allocateNodePorts(ctx)
}

// keepsAddressing reports whether an update leaves all that decides the addresses as it was. Such a Service
// stays as it is, even if the cluster has since gained or lost a family.
func (a *allocator) keepsAddressing() bool {
	spec, old := a.spec, a.old
	return old != nil && hasClusterIP(old) && needsNoRange(spec) == needsNoRange(old) &&
		define.Equal(spec.ClusterIPs, old.ClusterIPs) && define.Equal(spec.IPFamilies, old.IPFamilies) &&
		define.Equal(spec.IPFamilyPolicy, old.IPFamilyPolicy) && spec.ClusterIP == old.ClusterIP
}

// refusal returns what the checker has found, or nil.
func (a *allocator) refusal() error {
	if len(a.check.Errors()) == 0 {
		return nil
	}
	return bounds.Invalid(schema.GroupKind{Kind: "Service"}, a.name, a.check.Errors())
}

func claimSet(service *corev1.Service) map[string]bool {
	set := map[string]bool{}
	for _, claim := range Claims(service) {
		set[claim] = true
	}
	return set
}

// taken reports whether another Service holds a claim.
func (a *allocator) taken(ctx context.Context, claim string) (bool, error) {
	if a.held[claim] {
		return false, nil
	}
	holders, err := a.env.Claimants(ctx, claim)
	return len(holders) > 0, err
}
