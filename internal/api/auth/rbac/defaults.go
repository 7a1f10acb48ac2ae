package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/release"
)

const (
	reading = "get list watch"
	writing = "create delete deletecollection patch update"
	using   = "create delete deletecollection get list patch update watch"

	aggregateTo = rbacv1.GroupName + "/aggregate-to-"
	// PublicPaths answer without credentials.
	PublicPaths = "/healthz /livez /readyz /version /version/"

	// trustBundleReader lets every service account read ClusterTrustBundles, which any Pod can mount anyway.
	trustBundleReader = "system:cluster-trust-bundle-discovery"
	trustBundlesSince = 37
	// issuerReader lets every service account read the public keys of its tokens.
	issuerReader = "system:service-account-issuer-discovery"
)

func on(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
}

func at(verbs, paths string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), NonResourceURLs: strings.Fields(paths)}
}

func everything() []rbacv1.PolicyRule { return []rbacv1.PolicyRule{on("*", "*", "*"), at("*", "*")} }

func defaultMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Labels: map[string]string{"kubernetes.io/bootstrapping": "rbac-defaults"},
		Annotations: map[string]string{rbacv1.AutoUpdateAnnotationKey: "true"},
	}
}

// DefaultRoles returns the roles that Kubernetes has for people and applications, already aggregated.
func DefaultRoles(api release.API) ([]*rbacv1.ClusterRole, error) {
	role := func(name, partOf string, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
		made := &rbacv1.ClusterRole{ObjectMeta: defaultMeta(name), Rules: rules}
		if partOf != "" {
			made.Labels[aggregateTo+partOf] = "true"
		}
		return made
	}
	gathered := []*rbacv1.ClusterRole{role("view", "edit"), role("edit", "admin"), role("admin", "")}
	roles := append(slices.Clone(gathered),
		role("cluster-admin", "", everything()...),
		role("system:aggregate-to-view", "view", viewRules()...),
		role("system:aggregate-to-edit", "edit", editRules()...),
		role("system:aggregate-to-admin", "admin", on("create", "authorization.k8s.io", "localsubjectaccessreviews"), on(using, rbacv1.GroupName, "rolebindings roles")),
		role("system:discovery", "", at("get", "/api /api/* /apis /apis/* /healthz /livez /openapi /openapi/* /readyz /version /version/")),
		role(issuerReader, "", at("get", "/.well-known/openid-configuration /.well-known/openid-configuration/ /openid/v1/jwks /openid/v1/jwks/")),
		role("system:public-info-viewer", "", at("get", PublicPaths)),
		role("system:basic-user", "",
			on("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"), on("create", "authentication.k8s.io", "selfsubjectreviews")),
		role("system:auth-delegator", "", on("create", "authentication.k8s.io", "tokenreviews"), on("create", "authorization.k8s.io", "subjectaccessreviews")),
		role("system:monitoring", "", at("get", "/healthz /healthz/* /livez /livez/* /metrics /metrics/slis /readyz /readyz/*"), on("get", "", "nodes/metrics")),
	)
	if api.Since(trustBundlesSince) {
		roles = append(roles, role(trustBundleReader, "", on(reading, "certificates.k8s.io", "clustertrustbundles")))
	}
	slices.SortFunc(roles, func(a, b *rbacv1.ClusterRole) int { return strings.Compare(a.Name, b.Name) })
	for _, role := range gathered {
		role.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{aggregateTo + role.Name: "true"}}}}
		aggregation, err := NewAggregation(role, roles)
		if err != nil {
			return nil, err
		}
		role.Rules = aggregation.Rules
	}
	return roles, nil
}

// DefaultBindings returns the bindings of the default roles.
func DefaultBindings(api release.API) []*rbacv1.ClusterRoleBinding {
	bind := func(role string, groups ...string) *rbacv1.ClusterRoleBinding {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: defaultMeta(role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}}
		for _, group := range groups {
			binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.GroupKind, Name: group})
		}
		return binding
	}
	bindings := []*rbacv1.ClusterRoleBinding{
		bind("cluster-admin", user.SystemPrivilegedGroup), bind("system:basic-user", user.AllAuthenticated), bind("system:discovery", user.AllAuthenticated),
		bind("system:monitoring", user.MonitoringGroup), bind("system:public-info-viewer", user.AllAuthenticated, user.AllUnauthenticated),
		bind(issuerReader, serviceaccount.AllServiceAccountsGroup),
	}
	if api.Since(trustBundlesSince) {
		bindings = append(bindings, bind(trustBundleReader, serviceaccount.AllServiceAccountsGroup))
	}
	return bindings
}

func viewRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		on(reading, "", "configmaps endpoints persistentvolumeclaims persistentvolumeclaims/status pods replicationcontrollers replicationcontrollers/scale "+
			"serviceaccounts services services/status"),
		on(reading, "", "bindings events limitranges namespaces/status pods/log pods/status replicationcontrollers/status resourcequotas resourcequotas/status"),
		on(reading, "", "namespaces"),
		on(reading, "discovery.k8s.io", "endpointslices"),
		on(reading, "apps", "controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status "+
			"replicasets replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status"),
		on(reading, "autoscaling", "horizontalpodautoscalers horizontalpodautoscalers/status"),
		on(reading, "batch", "cronjobs cronjobs/status jobs jobs/status"),
		on(reading, "extensions", "daemonsets daemonsets/status deployments deployments/scale deployments/status ingresses ingresses/status "+
			"networkpolicies replicasets replicasets/scale replicasets/status replicationcontrollers/scale"),
		on(reading, "policy", "poddisruptionbudgets poddisruptionbudgets/status"),
		on(reading, "networking.k8s.io", "ingresses ingresses/status networkpolicies"),
		on(reading, "resource.k8s.io", "resourceclaims resourceclaims/status resourceclaimtemplates"),
	}
}

func editRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		on(reading, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
		on("impersonate", "", "serviceaccounts"),
		on(writing, "", "pods pods/attach pods/exec pods/portforward pods/proxy"),
		on("create", "", "pods/eviction"),
		on(writing, "", "configmaps events persistentvolumeclaims replicationcontrollers replicationcontrollers/scale secrets serviceaccounts services services/proxy"),
		on("create", "", "serviceaccounts/token"),
		on(writing, "apps", "daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale"),
		on(writing, "autoscaling", "horizontalpodautoscalers"),
		on(writing, "batch", "cronjobs jobs"),
		on(writing, "extensions", "daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies replicasets replicasets/scale "+
			"replicationcontrollers/scale"),
		on(writing, "policy", "poddisruptionbudgets"),
		on(writing, "networking.k8s.io", "ingresses networkpolicies"),
		on(using, "coordination.k8s.io", "leases"),
		on(writing, "resource.k8s.io", "resourceclaims resourceclaimtemplates"),
	}
}
