package core

import (
	"context"
	"encoding/json"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func configKinds() []define.Row {
	core := corev1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:    core,
			Resource:   "configmaps",
			ShortNames: []string{"cm"},
			Namespaced: true,
		}, func(define.Environment) define.Behavior[corev1.ConfigMap] {
			return define.Behavior[corev1.ConfigMap]{
				Validate: validateConfigMap,
				Columns: define.WithNameAndAge(
					define.IntColumn("Data", func(c *corev1.ConfigMap) int {
						return len(c.Data) + len(c.BinaryData)
					}).WithType("string"),
				),
			}
		}),
		define.Kind(define.Names{
			Version:    core,
			Resource:   "secrets",
			Namespaced: true,
			Fields:     map[string]string{"type": ""},
		}, func(define.Environment) define.Behavior[corev1.Secret] {
			return define.Behavior[corev1.Secret]{
				Defaults: defaultSecret,
				Validate: validateSecret,
				Warnings: secretWarnings,
				Columns: define.WithNameAndAge(
					define.TextColumn("Type", func(s *corev1.Secret) string { return string(s.Type) }),
					define.IntColumn("Data", func(s *corev1.Secret) int { return len(s.Data) }).WithType("string"),
				),
			}
		}),
		define.Kind(define.Names{
			Version:    core,
			Resource:   "serviceaccounts",
			ShortNames: []string{"sa"},
			Namespaced: true,
			Actions: map[string]kind.Typed{
				"token": define.CodecOf(authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"),
					func(request *authenticationv1.TokenRequest) { define.OrNew(&request.Spec.ExpirationSeconds, 3600) }),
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
		}),
	}
}

// validateData checks the keys of one map, and returns the size of its values.
func validateData[V string | []byte](check *define.Checker, data map[string]V) (size int) {
	for key, value := range data {
		check.Key(key).Invalid(key, validation.IsConfigMapKey(key)...)
		size += len(value)
	}
	return size
}

// validateImmutableData keeps the parts of an object that was marked immutable as they are.
func validateImmutableData(check *define.Checker, immutable, wasImmutable *bool, unchanged map[string]bool) {
	if wasImmutable == nil || !*wasImmutable {
		return
	}
	unchanged["immutable"] = immutable != nil && *immutable
	for name, kept := range unchanged {
		if !kept {
			check.At(name).Forbidden("field is immutable when `immutable` is set")
		}
	}
}

func validateConfigMap(_ context.Context, check *define.Checker, c, old *corev1.ConfigMap) {
	if validateData(check.At("data"), c.Data)+validateData(check.At("binaryData"), c.BinaryData) > corev1.MaxSecretSize {
		check.Add(field.TooLong(field.NewPath(""), "", corev1.MaxSecretSize))
	}
	for key := range c.Data {
		if _, both := c.BinaryData[key]; both {
			check.At("data").Key(key).Invalid(key, "duplicate of key present in binaryData")
		}
	}
	if old != nil {
		validateImmutableData(check, c.Immutable, old.Immutable, map[string]bool{
			"data":       define.Equal(c.Data, old.Data),
			"binaryData": define.Equal(c.BinaryData, old.BinaryData),
		})
	}
}

func defaultSecret(secret *corev1.Secret) {
	define.OrDefault(&secret.Type, corev1.SecretTypeOpaque)
	for key, value := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
}

func validateSecret(_ context.Context, check *define.Checker, secret, old *corev1.Secret) {
	data := check.At("data")
	if validateData(data, secret.Data) > corev1.MaxSecretSize {
		check.Add(field.TooLong(data.Path, "", corev1.MaxSecretSize))
	}
	has := func(key string) bool { _, found := secret.Data[key]; return found }
	require := func(keys ...string) {
		for _, key := range keys {
			if !has(key) {
				data.Key(key).Required("")
			}
		}
	}
	switch secret.Type {
	case corev1.SecretTypeTLS:
		require(corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	case corev1.SecretTypeSSHAuth:
		data.Key(corev1.SSHAuthPrivateKey).NotEmpty(string(secret.Data[corev1.SSHAuthPrivateKey]))
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) {
			require(corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeDockercfg, corev1.SecretTypeDockerConfigJson:
		key := "." + strings.TrimPrefix(string(secret.Type), "kubernetes.io/")
		require(key)
		if has(key) {
			if err := json.Unmarshal(secret.Data[key], &map[string]any{}); err != nil {
				data.Key(key).Invalid("<secret contents redacted>", err.Error())
			}
		}
	case corev1.SecretTypeServiceAccountToken:
		check.At("metadata", "annotations").Key(corev1.ServiceAccountNameKey).NotEmpty(
			secret.Annotations[corev1.ServiceAccountNameKey])
	}
	if old != nil {
		check.At("type").Immutable(secret.Type, old.Type)
		validateImmutableData(check, secret.Immutable, old.Immutable, map[string]bool{
			"data": define.Equal(secret.Data, old.Data),
		})
	}
}

func serviceAccountWarnings(account, old *corev1.ServiceAccount) []string {
	const key = "kubernetes.io/enforce-mountable-secrets"
	if !metav1.HasAnnotation(account.ObjectMeta, key) || (old != nil && metav1.HasAnnotation(old.ObjectMeta, key)) {
		return nil
	}
	return []string{"metadata.annotations[" + key + "]: deprecated in v1.32+; " +
		"prefer separate namespaces to isolate access to mounted secrets"}
}
