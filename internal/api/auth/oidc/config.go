package oidc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/apiserver/pkg/apis/apiserver/install"
	upstream "k8s.io/apiserver/plugin/pkg/authenticator/token/oidc"
)

// maxFileBytes leaves room for the most issuers that a file may have, each with a bundle of authorities.
const maxFileBytes = 16 << 20

// readText returns a file's text in UTF-8, with no byte order mark.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// ReadConfig reads an AuthenticationConfiguration of any version. An unknown or repeated field is an error,
// as it may be a misspelt rule. Such a file allows every asymmetric algorithm.
func ReadConfig(path string) (Config, error) {
	text, err := readText(path)
	if err != nil {
		return Config{}, err
	}
	if text, err = onlyDocument(text); err != nil {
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

// onlyDocument returns the one document of a YAML stream that is not empty. The decoder would silently pass over a second.
func onlyDocument(text []byte) (only []byte, _ error) {
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return only, nil
		}
		if err != nil {
			return nil, err
		}
		var content any
		if yaml.Unmarshal(document, &content) == nil && content == nil {
			continue
		}
		if only != nil {
			return nil, errors.New("it has more than one document")
		}
		only = document
	}
}
