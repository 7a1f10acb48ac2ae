package pods

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// projectedRules checks the sources of one projected volume.
type projectedRules struct {
	volume *define.Checker
	// paths has the files so far.
	paths map[string]bool
}

func validateProjectedVolume(check *define.Checker, volume *corev1.ProjectedVolumeSource) {
	validateFileDefaults(check, volume.DefaultMode, volume.DefaultUser)
	p := projectedRules{volume: check, paths: map[string]bool{}}
	for i, source := range volume.Sources {
		at := check.At("sources").Index(i)
		if source.Secret != nil {
			p.validateObject(at.At("secret"), source.Secret.Name, source.Secret.Items)
		}
		if source.ConfigMap != nil {
			p.validateObject(at.At("configMap"), source.ConfigMap.Name, source.ConfigMap.Items)
		}
		if source.DownwardAPI != nil {
			validateDownwardFiles(at.At("downwardAPI"), source.DownwardAPI.Items)
			for _, file := range source.DownwardAPI.Items {
				p.claim(file.Path)
			}
		}
		if source.ServiceAccountToken != nil {
			p.validateToken(at.At("serviceAccountToken"), source.ServiceAccountToken)
		}
		if source.ClusterTrustBundle != nil {
			p.validateTrustBundle(at.At("clusterTrustBundle"), source.ClusterTrustBundle)
		}
		if source.PodCertificate != nil {
			p.validateCertificate(at.At("podCertificate"), source.PodCertificate)
		}
		if len(define.SetMembers(source)) > 1 {
			at.Forbidden("may not specify more than 1 volume type per source")
		}
	}
}

// claim refuses a path that an earlier file has.
func (p projectedRules) claim(path string) {
	if path != "" && p.paths[path] {
		p.volume.Invalid(path, "conflicting duplicate paths")
	}
	p.paths[path] = true
}

// validateObject checks the projection of a Secret or of a ConfigMap.
func (p projectedRules) validateObject(check *define.Checker, name string, items []corev1.KeyToPath) {
	check.At("name").NotEmpty(name)
	validateItems(check, items)
	for _, item := range items {
		p.claim(item.Path)
	}
}

// validateToken does not claim the token's path: kube-apiserver only warns if that clashes.
func (p projectedRules) validateToken(check *define.Checker, token *corev1.ServiceAccountTokenProjection) {
	const shortest, longest = 600, 1 << 32
	if seconds := token.ExpirationSeconds; seconds != nil && (*seconds < shortest || *seconds > longest) {
		check.At("expirationSeconds").Invalid(*seconds, "must be between 10 minutes and 2^32 seconds")
	}
	validateFilePath(p.volume.At("path"), token.Path)
	validateID(check, "user", token.User)
}

func (p projectedRules) validateTrustBundle(check *define.Checker, bundle *corev1.ClusterTrustBundleProjection) {
	switch {
	case bundle.Name != nil && bundle.SignerName != nil:
		check.Invalid(*bundle.Name, "may have only one of `name` and `signerName`")
	case bundle.Name != nil:
		validateBundleName(check.At("name"), *bundle.Name)
		if bundle.LabelSelector != nil {
			check.At("labelSelector").Invalid(bundle.LabelSelector, "may not be set together with `name`")
		}
	case bundle.SignerName != nil:
		check.At("signerName").SignerName(*bundle.SignerName)
		check.At("labelSelector").LabelSelector(bundle.LabelSelector)
	default:
		check.Required("one of `name` and `signerName` is needed")
	}
	validateFilePath(check.At("path"), bundle.Path)
	p.claim(bundle.Path)
	validateID(check, "user", bundle.User)
}

// validateBundleName requires a name that may follow that of a signer, with a colon in place of each slash.
func validateBundleName(check *define.Checker, name string) {
	check.NotEmpty(name)
	colon := strings.LastIndex(name, ":")
	if colon == 0 || (colon > 0 && strings.Contains(name[:colon], "/")) {
		check.Invalid(name, "what comes before the last colon must be a signer's name, with a colon for its slash")
		return
	}
	check.Invalid(name, validation.IsDNS1123Subdomain(name[colon+1:])...)
}

func (p projectedRules) validateCertificate(check *define.Checker, certificate *corev1.PodCertificateProjection) {
	check.At("signerName").SignerName(certificate.SignerName)
	define.OneOf(check.At("keyType"), certificate.KeyType,
		"RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519")
	if seconds := certificate.MaxExpirationSeconds; seconds != nil {
		longest := 91 * 24 * time.Hour
		if domain, _, _ := strings.Cut(certificate.SignerName, "/"); strings.HasSuffix("."+domain, ".kubernetes.io") {
			longest = 24 * time.Hour
		}
		if lifetime := time.Duration(*seconds) * time.Second; lifetime < time.Hour || lifetime > longest {
			check.At("maxExpirationSeconds").Invalid(*seconds,
				fmt.Sprintf("must be between 3600 and %d for this signer", longest/time.Second))
		}
	}
	files := certificateFiles(certificate)
	if len(files) == 0 {
		check.Required("one of `credentialBundlePath`, `keyPath` and `certificateChainPath` is needed")
	}
	for _, file := range files {
		validateFilePath(check.At(file.field), file.path)
		p.claim(file.path)
	}
	annotations := check.At("userAnnotations")
	check.Add(metavalidation.ValidateAnnotations(certificate.UserAnnotations, annotations.Path)...)
	for key := range certificate.UserAnnotations {
		if !strings.Contains(key, "/") {
			annotations.Invalid(key, "must have a domain as its prefix, such as example.com/name")
		}
	}
	validateID(check, "user", certificate.User)
}

// certificateFile is one of the files that a Pod's certificate is written to.
type certificateFile struct {
	field, content, path string
}

func certificateFiles(certificate *corev1.PodCertificateProjection) (files []certificateFile) {
	for _, file := range []certificateFile{
		{"credentialBundlePath", "credential bundle", certificate.CredentialBundlePath},
		{"keyPath", "key", certificate.KeyPath},
		{"certificateChainPath", "chain", certificate.CertificateChainPath},
	} {
		if file.path != "" {
			files = append(files, file)
		}
	}
	return files
}
