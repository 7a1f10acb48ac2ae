package builtin

import (
	"context"
	"encoding/json"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind"
)

func configKinds() []row {
	core := corev1.SchemeGroupVersion
	return []row{
		define(names{version: core, resource: "configmaps", short: []string{"cm"}, namespaced: true}, func(Environment) behavior[corev1.ConfigMap] {
			return behavior[corev1.ConfigMap]{
				validate: validateConfigMap,
				columns:  aged(count("Data", func(c *corev1.ConfigMap) int { return len(c.Data) + len(c.BinaryData) }).typed("string")),
			}
		}),
		define(names{version: core, resource: "secrets", namespaced: true, fields: map[string]string{"type": ""}}, func(Environment) behavior[corev1.Secret] {
			return behavior[corev1.Secret]{defaults: defaultSecret, validate: validateSecret, columns: aged(
				text("Type", func(s *corev1.Secret) string { return string(s.Type) }),
				count("Data", func(s *corev1.Secret) int { return len(s.Data) }).typed("string"),
			)}
		}),
		define(names{
			version: core, resource: "serviceaccounts", short: []string{"sa"}, namespaced: true,
			actions: map[string]kind.Typed{"token": codecOf(authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"),
				func(request *authenticationv1.TokenRequest) { orNew(&request.Spec.ExpirationSeconds, 3600) })},
		}, func(Environment) behavior[corev1.ServiceAccount] {
			return behavior[corev1.ServiceAccount]{
				defaults: func(account *corev1.ServiceAccount) {
					for i, secret := range account.Secrets {
						account.Secrets[i] = corev1.ObjectReference{Name: secret.Name}
					}
				},
				columns:  aged(count("Secrets", func(a *corev1.ServiceAccount) int { return len(a.Secrets) }).typed("string")),
				deletion: answersWithObject(),
			}
		}),
	}
}

// validateData checks the keys of one map, and returns the size of its values.
func validateData[V string | []byte](check *checker, data map[string]V) (size int) {
	for key, value := range data {
		check.key(key).invalid(key, validation.IsConfigMapKey(key)...)
		size += len(value)
	}
	return size
}

// validateFrozen keeps the parts of an object that was marked immutable as they are.
func validateFrozen(check *checker, immutable, wasImmutable *bool, unchanged map[string]bool) {
	if wasImmutable == nil || !*wasImmutable {
		return
	}
	unchanged["immutable"] = immutable != nil && *immutable
	for name, kept := range unchanged {
		if !kept {
			check.at(name).forbidden("field is immutable when `immutable` is set")
		}
	}
}

func validateConfigMap(_ context.Context, check *checker, c, old *corev1.ConfigMap) {
	if validateData(check.at("data"), c.Data)+validateData(check.at("binaryData"), c.BinaryData) > corev1.MaxSecretSize {
		check.add(field.TooLong(field.NewPath(""), "", corev1.MaxSecretSize))
	}
	for key := range c.Data {
		if _, both := c.BinaryData[key]; both {
			check.at("data").key(key).invalid(key, "duplicate of key present in binaryData")
		}
	}
	if old != nil {
		validateFrozen(check, c.Immutable, old.Immutable, map[string]bool{"data": same(c.Data, old.Data), "binaryData": same(c.BinaryData, old.BinaryData)})
	}
}

func defaultSecret(secret *corev1.Secret) {
	orDefault(&secret.Type, corev1.SecretTypeOpaque)
	for key, value := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
}

func validateSecret(_ context.Context, check *checker, secret, old *corev1.Secret) {
	data := check.at("data")
	if validateData(data, secret.Data) > corev1.MaxSecretSize {
		check.add(field.TooLong(data.path, "", corev1.MaxSecretSize))
	}
	has := func(key string) bool { _, found := secret.Data[key]; return found }
	require := func(keys ...string) {
		for _, key := range keys {
			if !has(key) {
				data.key(key).required("")
			}
		}
	}
	switch secret.Type {
	case corev1.SecretTypeTLS:
		require(corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	case corev1.SecretTypeSSHAuth:
		require(corev1.SSHAuthPrivateKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) {
			require(corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeDockercfg, corev1.SecretTypeDockerConfigJson:
		key := "." + strings.TrimPrefix(string(secret.Type), "kubernetes.io/")
		if require(key); has(key) {
			if err := json.Unmarshal(secret.Data[key], &map[string]any{}); err != nil {
				data.key(key).invalid("<secret contents redacted>", err.Error())
			}
		}
	case corev1.SecretTypeServiceAccountToken:
		check.at("metadata", "annotations").key(corev1.ServiceAccountNameKey).present(secret.Annotations[corev1.ServiceAccountNameKey])
	}
	if old != nil {
		check.at("type").immutable(secret.Type, old.Type)
		validateFrozen(check, secret.Immutable, old.Immutable, map[string]bool{"data": same(secret.Data, old.Data)})
	}
}
