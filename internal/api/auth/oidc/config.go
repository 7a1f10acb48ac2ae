package oidc

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/apiserver/pkg/apis/apiserver/install"
	upstream "k8s.io/apiserver/plugin/pkg/authenticator/token/oidc"

	"github.com/coracle/coracle/internal/textfile"
)

// maxFileMiB leaves room for the most issuers that a file may have, each with a bundle of authorities.
const maxFileMiB = 16

// ReadConfig reads an AuthenticationConfiguration of any version. An unknown or repeated field is an error,
// as it may be a misspelt rule. Such a file allows every asymmetric algorithm.
func ReadConfig(path string) (Config, error) {
	text, err := textfile.Read(path, maxFileMiB)
	if err != nil {
		return Config{}, err
	}
	if text, err = textfile.OnlyDocument(text); err != nil {
		return Config{}, err
	}
	scheme := runtime.NewScheme()
	install.Install(scheme)
	decoded, err := runtime.Decode(serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDecoder(), text)
	file, isRightKind := decoded.(*apiserver.AuthenticationConfiguration)
	switch {
	case runtime.IsMissingKind(err), runtime.IsMissingVersion(err), runtime.IsNotRegisteredError(err), err == nil && !isRightKind:
		return Config{}, errors.New("it must have the apiVersion apiserver.config.k8s.io/v1 and the kind AuthenticationConfiguration")
	case err != nil:
		return Config{}, err
	}
	return Config{AuthenticationConfiguration: *file, Algorithms: upstream.AllValidSigningAlgorithms()}, nil
}
