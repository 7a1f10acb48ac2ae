package audit

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	upstream "k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/audit/policy"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/bounds"
)

const maxPolicyBytes = 1 << 20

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
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// Editors on Windows save with a byte order mark, and some in UTF-16.
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxPolicyBytes+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if len(data) > maxPolicyBytes {
		return nil, errors.New("it is larger than 1 MiB")
	}
	aliases := bounds.Aliases{Limit: maxPolicyBytes}
	if err := aliases.Spend(data); err != nil {
		return nil, err
	}
	// The library passes over an unknown field, so a misspelt condition would make its rule match every request.
	if err := yaml.UnmarshalStrict(data, &auditv1.Policy{}); err != nil {
		return nil, err
	}
	return policy.LoadPolicyFromBytes(data)
}
