package core

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func serviceAccounts() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "serviceaccounts",
		ShortNames: []string{"sa"},
		Namespaced: true,
		Actions: map[string]kind.Typed{
			"token": define.CodecOf(authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"), defaultTokenRequest),
		},
	}, func(define.Environment) define.Behavior[corev1.ServiceAccount] {
		return define.Behavior[corev1.ServiceAccount]{
			Defaults: func(account *corev1.ServiceAccount) {
				for i, secret := range account.Secrets {
					account.Secrets[i] = corev1.ObjectReference{Name: secret.Name}
				}
			},
			Warnings: serviceAccountWarnings,
			Columns: define.WithNameAndAge(
				define.IntColumn("Secrets",
					func(a *corev1.ServiceAccount) int { return len(a.Secrets) }).WithType("string"),
			),
			Deletion: define.DeleteReturnsObject(),
		}
	})
}

func defaultTokenRequest(request *authenticationv1.TokenRequest) {
	define.OrNew(&request.Spec.ExpirationSeconds, 3600)
}

func serviceAccountWarnings(account, old *corev1.ServiceAccount) []string {
	const key = "kubernetes.io/enforce-mountable-secrets"
	if !metav1.HasAnnotation(account.ObjectMeta, key) || (old != nil && metav1.HasAnnotation(old.ObjectMeta, key)) {
		return nil
	}
	return []string{"metadata.annotations[" + key + "]: deprecated in v1.32+; " +
		"prefer separate namespaces to isolate access to mounted secrets"}
}
