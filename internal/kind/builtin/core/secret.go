package core

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func secrets() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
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
	})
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
