// Package builtin lists the kinds that every server has.
//
// Each API group has a package below this one, whose Kinds function returns its rows. Package define turns
// a row into a kind, and builds its rules on first use. To keep start-up fast, no package here does any work
// in a package-level variable or in Kinds, beyond listing names.
package builtin

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/admissionregistration"
	"github.com/coracle/coracle/internal/kind/builtin/apiextensions"
	"github.com/coracle/coracle/internal/kind/builtin/apiregistration"
	"github.com/coracle/coracle/internal/kind/builtin/apps"
	"github.com/coracle/coracle/internal/kind/builtin/authentication"
	"github.com/coracle/coracle/internal/kind/builtin/authorization"
	"github.com/coracle/coracle/internal/kind/builtin/autoscaling"
	"github.com/coracle/coracle/internal/kind/builtin/batch"
	"github.com/coracle/coracle/internal/kind/builtin/certificates"
	"github.com/coracle/coracle/internal/kind/builtin/coordination"
	"github.com/coracle/coracle/internal/kind/builtin/core"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/discovery"
	"github.com/coracle/coracle/internal/kind/builtin/events"
	"github.com/coracle/coracle/internal/kind/builtin/flowcontrol"
	"github.com/coracle/coracle/internal/kind/builtin/networking"
	"github.com/coracle/coracle/internal/kind/builtin/node"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/policy"
	"github.com/coracle/coracle/internal/kind/builtin/rbac"
	"github.com/coracle/coracle/internal/kind/builtin/resource"
	"github.com/coracle/coracle/internal/kind/builtin/scheduling"
	"github.com/coracle/coracle/internal/kind/builtin/storage"
	"github.com/coracle/coracle/internal/kind/builtin/storagemigration"
)

// Environment is what built-in kinds need from their server.
type Environment = define.Environment

// Scheduling is the endpoint of a Pod through which the server itself sets its node.
const Scheduling = pods.Scheduling

// SetCondition sets a condition of a CRD. Its transition time moves only if its status does.
func SetCondition(
	d *apiextensionsv1.CustomResourceDefinition, condition apiextensionsv1.CustomResourceDefinitionConditionType,
	holds bool, reason, message string,
) {
	apiextensions.SetCondition(d, condition, holds, reason, message)
}

// Kinds returns the built-in kinds, with their groups in the order of discovery.
func Kinds(env Environment) []*kind.Kind {
	rows := slices.Concat(
		core.Kinds(),
		apiregistration.Kinds(),
		apps.Kinds(),
		events.Kinds(),
		authentication.Kinds(),
		authorization.Kinds(),
		autoscaling.Kinds(),
		batch.Kinds(),
		certificates.Kinds(),
		networking.Kinds(),
		policy.Kinds(),
		rbac.Kinds(),
		storage.Kinds(),
		admissionregistration.Kinds(),
		apiextensions.Kinds(),
		scheduling.Kinds(),
		coordination.Kinds(),
		node.Kinds(),
		discovery.Kinds(),
		resource.Kinds(),
		flowcontrol.Kinds(),
		storagemigration.Kinds(),
	)
	kinds := make([]*kind.Kind, len(rows))
	for i, bind := range rows {
		kinds[i] = bind(env)
	}
	return kinds
}
