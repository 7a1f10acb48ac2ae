package coracle

import (
	"slices"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/api/webhook"
)

func (c Config) admissionPlugins() admission.Selection {
	return admission.Selection{Enable: c.EnableAdmissionPlugins, Disable: c.DisableAdmissionPlugins}
}

// admissionChain returns the plugins that a server runs, and the check against escalation, which no setting turns off.
func admissionChain(
	config Config, kinds *catalog.Catalog, webhooks *webhook.Caller, roles *rbac.Authorizer, quotas *quota.Ledger,
) *admission.Chain {
	env := &admission.Environment{API: kinds.API(), Catalog: kinds, Caller: webhooks, Authorizer: roles.At}
	chain := admission.NewChain(env, config.admissionPlugins(), quotas)
	chain.Guards = append(chain.Guards, roles.PreventEscalation)
	if config.RestrictProtection {
		chain.Validating = slices.Insert(chain.Validating, 0, roles.RestrictProtection)
	}
	return chain
}
