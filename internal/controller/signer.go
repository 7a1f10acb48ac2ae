package controller

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

const signingRequests = "certificatesigningrequests." + certificatesv1.GroupName

type signingRequest = certificatesv1.CertificateSigningRequest

// signer answers approved CertificateSigningRequests for client certificates.
type signer struct {
	approved *queue[store.Key]
	api      client
	registry *users.Registry
}

func newSigner(r *runner, api client, registry *users.Registry) *signer {
	s := &signer{api: api, registry: registry}
	s.approved = newQueue(r, reconciler[store.Key]{purpose: "sign a certificate", workers: 4, reconcile: s.reconcile, scan: s.scan})
	return s
}

func (s *signer) start() { s.approved.resync() }

func (s *signer) observe(change *storage.Object) {
	if isBuiltin(change.Key, signingRequests) && change.Op != store.Deleted && awaitsSigning(change) {
		s.approved.add(change.Key, change.Revision)
	}
}

func (s *signer) scan(ctx context.Context, _ int64) error {
	for batch, err := range contents(ctx, s.api.views, view.Query{Collection: store.Collection{Resource: signingRequests}}) {
		if err != nil {
			return err
		}
		for _, stored := range batch {
			if !awaitsSigning(stored) {
				continue
			}
			if err := s.approved.put(ctx, stored.Key, stored.Revision); err != nil {
				return err
			}
		}
	}
	return nil
}

func awaitsSigning(stored *storage.Object) bool {
	fields := gjson.GetManyBytes(stored.Value, "spec.signerName", "status.certificate", "status.conditions.#.type")
	has := func(wanted certificatesv1.RequestConditionType) bool {
		return slices.ContainsFunc(fields[2].Array(), func(found gjson.Result) bool { return found.Str == string(wanted) })
	}
	return users.Signs(fields[0].Str) && fields[1].Str == "" &&
		has(certificatesv1.CertificateApproved) && !has(certificatesv1.CertificateDenied) && !has(certificatesv1.CertificateFailed)
}

func (s *signer) reconcile(ctx context.Context, key store.Key) (result, error) {
	stored, err := s.api.get(ctx, key)
	if err != nil || stored == nil || !awaitsSigning(stored) {
		return result{}, err
	}
	csr, err := storage.Parse[signingRequest](stored)
	if err != nil {
		return result{}, err
	}
	certificate, err := s.registry.Sign(ctx, csr, func(certificate []byte) error {
		return s.setStatus(ctx, csr, true, func(live *signingRequest) { live.Status.Certificate = certificate })
	})
	answer := func(live *signingRequest) { live.Status.Certificate = certificate }
	if refusal, final := errors.AsType[users.UnsignableError](err); final {
		answer, err = func(live *signingRequest) { markFailed(live, refusal) }, nil
	}
	if err == nil {
		err = s.setStatus(ctx, csr, false, answer)
	}
	return result{}, unlessGone(err)
}

func markFailed(csr *signingRequest, cause error) {
	csr.Status.Conditions = append(csr.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateFailed, Status: corev1.ConditionTrue,
		Reason: "SignerValidationFailure", Message: cause.Error(), LastUpdateTime: metav1.Now(),
	})
}

// setStatus leaves a request alone that has changed since it was read, as that change brings its key back.
func (s *signer) setStatus(ctx context.Context, csr *signingRequest, dryRun bool, edit func(*signingRequest)) error {
	r := s.api.builtinRequest(kind.BuiltinKey(signingRequests, "", csr.Name), "status")
	_, err := s.api.verbs.Modify(ctx, r, dryRun, func(obj kind.Object) error {
		if live := obj.(*signingRequest); live.ResourceVersion == csr.ResourceVersion {
			edit(live)
		}
		return nil
	})
	return err
}
