package apiextensions

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/util/webhook"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Within a group, plural, singular and short names must all differ, and so must kinds and list kinds.
func resourceClaim(d *crd, name string) string { return "crd/" + d.Spec.Group + "/resource/" + name }

func kindClaim(d *crd, name string) string { return "crd/" + d.Spec.Group + "/kind/" + name }

func acceptedClaims(d *crd) []string { return claimsOf(d, d.Status.AcceptedNames) }

func claimsOf(d *crd, names apiextensionsv1.CustomResourceDefinitionNames) []string {
	var claims []string
	for _, name := range append([]string{names.Plural, names.Singular}, names.ShortNames...) {
		if name != "" {
			claims = append(claims, resourceClaim(d, name))
		}
	}
	for _, name := range []string{names.Kind, names.ListKind} {
		if name != "" {
			claims = append(claims, kindClaim(d, name))
		}
	}
	return claims
}

// setAcceptedStatus gives a CRD its status in the write that stores it, so that no client has to wait.
// If another CRD takes a name in between, the commit fails on the claim and the write starts over.
func setAcceptedStatus(ctx context.Context, env define.Environment, d, old *crd) error {
	if old != nil {
		// The CRD holds claims only on its stored acceptedNames, so a write to the status cannot replace them.
		old.Status.AcceptedNames.DeepCopyInto(&d.Status.AcceptedNames)
	}
	if err := acceptNames(ctx, env, d); err != nil {
		return err
	}
	switch {
	case apihelpers.IsCRDConditionTrue(d, apiextensionsv1.Established):
		// An established CRD stays established, under the names that were accepted before.
	case !apihelpers.IsCRDConditionTrue(d, apiextensionsv1.NamesAccepted):
		SetCondition(d, apiextensionsv1.Established, false, "NotAccepted", "not all names are accepted")
	case hasInvalidCABundle(d):
		SetCondition(d, apiextensionsv1.Established, false, "InvalidCABundle",
			"The conversion webhook CABundle is invalid")
	default:
		SetCondition(d, apiextensionsv1.Established, true, "InitialNamesAccepted", "the initial names have been accepted")
	}
	if apihelpers.IsProtectedCommunityGroup(d.Spec.Group) {
		state, message := apihelpers.GetAPIApprovalState(d.Annotations)
		reasons := map[apihelpers.APIApprovalState]string{
			apihelpers.APIApproved: "ApprovedAnnotation", apihelpers.APIApprovalBypassed: "UnapprovedAnnotation",
			apihelpers.APIApprovalInvalid: "InvalidAnnotation", apihelpers.APIApprovalMissing: "MissingAnnotation",
		}
		SetCondition(d, apiextensionsv1.KubernetesAPIApprovalPolicyConformant,
			state == apihelpers.APIApproved, reasons[state], message)
	}
	return nil
}

// acceptNames accepts each wanted name that is free. For one that is taken, the name accepted before stays.
func acceptNames(ctx context.Context, env define.Environment, d *crd) error {
	wanted, accepted := d.Spec.Names, &d.Status.AcceptedNames
	// Look all claims up in one call. Otherwise two CRDs could each take half of a deleted one's names, and deadlock.
	holders, err := env.Claimants(ctx, claimsOf(d, wanted)...)
	if err != nil {
		return err
	}
	accepted.Categories = wanted.Categories
	reason, message := "NoConflicts", "no conflicts found"
	free := true
	for _, group := range []struct {
		conflict string
		claim    func(*crd, string) string
		names    []string
		accept   func()
	}{
		{"PluralConflict", resourceClaim, []string{wanted.Plural}, func() { accepted.Plural = wanted.Plural }},
		{"SingularConflict", resourceClaim, []string{wanted.Singular}, func() { accepted.Singular = wanted.Singular }},
		{
			"ShortNamesConflict", resourceClaim, wanted.ShortNames,
			func() { accepted.ShortNames = slices.Clone(wanted.ShortNames) },
		},
		{"KindConflict", kindClaim, []string{wanted.Kind}, func() { accepted.Kind = wanted.Kind }},
		{"ListKindConflict", kindClaim, []string{wanted.ListKind}, func() { accepted.ListKind = wanted.ListKind }},
	} {
		var taken []error
		for _, name := range group.names {
			holder, held := holders[group.claim(d, name)]
			if held && holder.Name != d.Name && len(taken) < bounds.MaxCauses {
				taken = append(taken, fmt.Errorf("%q is already in use", name))
			}
		}
		if len(taken) == 0 {
			group.accept()
		} else {
			free, reason, message = false, group.conflict, utilerrors.NewAggregate(taken).Error()
		}
	}
	SetCondition(d, apiextensionsv1.NamesAccepted, free, reason, message)
	return nil
}

func hasInvalidCABundle(d *crd) bool {
	conversion := d.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return false
	}
	bundle := conversion.Webhook.ClientConfig.CABundle
	return len(bundle) > 0 && len(webhook.ValidateCABundle(nil, bundle)) > 0
}

// SetCondition sets a condition of a CRD. Its time moves only if its status does.
func SetCondition(
	d *crd, condition apiextensionsv1.CustomResourceDefinitionConditionType, holds bool, reason, message string,
) {
	status := apiextensionsv1.ConditionFalse
	if holds {
		status = apiextensionsv1.ConditionTrue
	}
	apihelpers.SetCRDCondition(d, apiextensionsv1.CustomResourceDefinitionCondition{
		Type: condition, Status: status, Reason: reason, Message: message,
	})
}
