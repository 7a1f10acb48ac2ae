package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// The resources that configure admission.
const (
	mutatingHooks    = "mutatingwebhookconfigurations." + registrationv1.GroupName
	validatingHooks  = "validatingwebhookconfigurations." + registrationv1.GroupName
	policies         = "validatingadmissionpolicies." + registrationv1.GroupName
	policyBindings   = "validatingadmissionpolicybindings." + registrationv1.GroupName
	mutatingPolicies = "mutatingadmissionpolicies." + registrationv1.GroupName
	mutatingBindings = "mutatingadmissionpolicybindings." + registrationv1.GroupName
	priorityClasses  = "priorityclasses.scheduling.k8s.io"
	runtimeClasses   = "runtimeclasses.node.k8s.io"
	storageClasses   = "storageclasses.storage.k8s.io"
	ingressClasses   = "ingressclasses.networking.k8s.io"
	limitRanges      = "limitranges"
)

// Configuration returns the resources that admission lists for a write. Each holds from the moment that it is stored.
func Configuration() []string {
	return []string{
		mutatingHooks, validatingHooks, policies, policyBindings, mutatingPolicies, mutatingBindings,
		priorityClasses, runtimeClasses, storageClasses, ingressClasses, limitRanges, quota.Resource,
	}
}

// configured lists a resource of the Configuration. Most of those have no objects, which a count shows at less cost.
func configured[T any](ctx context.Context, v view.View, resource, namespace string) ([]*T, error) {
	if count, err := v.Count(ctx, view.Query{Collection: store.Collection{Resource: resource}}); count == 0 {
		return nil, err
	}
	return view.List[T](ctx, v, resource, namespace)
}

// The plugins whose work is partly done by the verbs.
const (
	namespaceLifecycle = "NamespaceLifecycle"
	resourceQuota      = "ResourceQuota"
)

// plugin is one of kube-apiserver's admission plugins. Each of its steps may be nil.
type plugin struct {
	name string
	// optIn is set if the plugin runs only on request.
	optIn bool
	// since, if set, is the first minor version of Kubernetes in which the plugin acts.
	since int
	// gate, if set, is a feature gate that it needs.
	gate string
	// The steps join the Chain's Defaulting, Mutating and Validating.
	setDefaults, mutate, validate Step
}

// plugins returns all of them, in the order in which kube-apiserver runs them.
func (e *Environment) plugins() []plugin {
	return []plugin{
		{name: "AlwaysAdmit", optIn: true},
		{name: namespaceLifecycle, setDefaults: keepSystemNamespaces},
		{name: "NamespaceExists", optIn: true, validate: requireNamespace},
		{name: "LimitPodHardAntiAffinityTopology", optIn: true, validate: limitAntiAffinity},
		{name: "LimitRanger", setDefaults: defaultLimits, validate: enforceLimits},
		// Kubernetes has this one on, but also has a controller that gives each namespace its default account.
		{name: "ServiceAccount", optIn: true, setDefaults: applyServiceAccount, validate: checkServiceAccount},
		{name: "TaintNodesByCondition", setDefaults: taintNewNode},
		{name: "AlwaysPullImages", optIn: true, setDefaults: alwaysPullImages, validate: requireImagePulls},
		{name: "PodSecurity", validate: newPodSecurity(e.API).validate},
		{name: "PodNodeSelector", optIn: true, setDefaults: addNamespaceNodeSelector},
		{name: "Priority", setDefaults: prioritize, validate: allowOneDefaultPriority},
		{name: "DefaultTolerationSeconds", setDefaults: tolerateOutages},
		{name: "ExtendedResourceToleration", optIn: true, setDefaults: tolerateExtendedResources},
		{name: "DefaultStorageClass", setDefaults: defaultStorageClass},
		{name: "StorageObjectInUseProtection", setDefaults: protectStorage},
		{name: "OwnerReferencesPermissionEnforcement", optIn: true, validate: e.authorizeOwnerReferences},
		{name: "PersistentVolumeClaimResize", validate: checkClaimResize},
		{name: "RuntimeClass", setDefaults: applyRuntimeClass, validate: checkOverhead},
		{name: "CertificateApproval", validate: e.authorizeApproval},
		{name: "CertificateSigning", validate: e.authorizeSigning},
		{name: "ClusterTrustBundleAttest", validate: e.authorizeAttestation},
		{name: "CertificateSubjectRestriction", validate: restrictCertificateSubject},
		{name: "DefaultIngressClass", setDefaults: defaultIngressClass},
		{name: "DenyServiceExternalIPs", optIn: true, validate: denyExternalIPs},
		{name: "PodTopologyLabels", gate: "PodTopologyLabelsAdmission", setDefaults: copyTopologyLabels},
		{name: "NodeDeclaredFeatureValidator", gate: "NodeDeclaredFeatures", validate: e.requireDeclaredFeatures},
		{name: "PodResizeValidator", since: 36, validate: checkResizeFitsNode},
		// These act only on kinds and fields that are not generally available, and so are not served.
		{name: "PodGroupProtection"},
		{name: "PodGroupWorkloadExists"},
		{name: "JobValidation"},
		{name: "MutatingAdmissionPolicy", since: 36, mutate: e.applyMutatingPolicies},
		{name: "MutatingAdmissionWebhook", mutate: e.callMutating},
		{name: "ValidatingAdmissionPolicy", validate: e.applyValidatingPolicies},
		{name: "ValidatingAdmissionWebhook", validate: e.callValidating},
		{name: resourceQuota},
		{name: "AlwaysDeny", optIn: true, setDefaults: denyAll},
	}
}

func pluginNames() (names []string) {
	for _, p := range new(Environment).plugins() {
		names = append(names, p.name)
	}
	return names
}

// Known reports whether a plugin can be enabled and disabled: Coracle has it, or it would change nothing here.
func Known(name string) bool { return slices.Contains(pluginNames(), name) }

// Selection names the plugins that are to run besides the default ones, and those that are not to.
type Selection struct {
	Enable, Disable []string
}

// Check refuses a name that is unknown, or that is in both lists.
func (s Selection) Check() error {
	for _, name := range slices.Concat(s.Enable, s.Disable) {
		switch {
		case !Known(name):
			known := strings.Join(slices.Sorted(slices.Values(pluginNames())), ", ")
			return fmt.Errorf("there is no admission plugin %q in Coracle; it has %s", name, known)
		case slices.Contains(s.Enable, name) && slices.Contains(s.Disable, name):
			return fmt.Errorf("the admission plugin %s is both enabled and disabled", name)
		}
	}
	return nil
}

func (s Selection) includes(p plugin) bool {
	return !slices.Contains(s.Disable, p.name) && (!p.optIn || slices.Contains(s.Enable, p.name))
}

// NewChain returns the chain of the selected plugins.
func NewChain(e *Environment, selected Selection, quotas *quota.Ledger) *Chain {
	// In Kubernetes these checks belong to their kinds, and so cannot be disabled.
	chain := &Chain{Validating: []Step{boundPinned, e.guardParams, e.authorizePodCertificate, e.authorizeClaimStatus}}
	for _, p := range e.plugins() {
		if selected.includes(p) && e.API.Since(p.since) && e.API.Enabled(p.gate) {
			chain.Defaulting = appendStep(chain.Defaulting, p.setDefaults)
			chain.Mutating = appendStep(chain.Mutating, p.mutate)
			chain.Validating = appendStep(chain.Validating, p.validate)
		}
	}
	chain.AnyNamespace = slices.Contains(selected.Disable, namespaceLifecycle)
	if !slices.Contains(selected.Disable, resourceQuota) {
		chain.Quotas = quotas
	}
	return chain
}

func appendStep(steps []Step, step Step) []Step {
	if step == nil {
		return steps
	}
	return append(steps, step)
}
