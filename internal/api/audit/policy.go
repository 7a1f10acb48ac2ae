package audit

import (
	"fmt"

	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	upstream "k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/audit/policy"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/textfile"
)

const maxPolicyMiB = 1

// loadPolicy reads a policy's file. With no file, each request is logged once, without its bodies.
func loadPolicy(path string) (upstream.PolicyRuleEvaluator, error) {
	if path == "" {
		return policy.NewPolicyRuleEvaluator(&auditinternal.Policy{
			Rules:      []auditinternal.PolicyRule{{Level: auditinternal.LevelMetadata}},
			OmitStages: []auditinternal.Stage{auditinternal.StageRequestReceived},
		}), nil
	}
	loaded, err := readPolicy(path)
	if err != nil {
		return nil, fmt.Errorf("the audit policy %s: %w", path, err)
	}
	return policy.NewPolicyRuleEvaluator(loaded), nil
}

func readPolicy(path string) (*auditinternal.Policy, error) {
	data, err := textfile.Read(path, maxPolicyMiB)
	if err != nil {
		return nil, err
	}
	aliases := bounds.Aliases{Limit: maxPolicyMiB << 20}
	if err := aliases.Spend(data); err != nil {
		return nil, err
	}
	if data, err = textfile.OnlyDocument(data); err != nil {
		return nil, err
	}
	// The library passes over an unknown field, so a misspelt condition would make its rule match every request.
	if err := yaml.UnmarshalStrict(data, &auditv1.Policy{}); err != nil {
		return nil, err
	}
	return policy.LoadPolicyFromBytes(data)
}
