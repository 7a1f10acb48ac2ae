package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/toolkit/schemacheck"
)

// A server keeps and updates an object that was valid before its CRD was tightened, but does not create it again.

// refusalCheck finds the objects of one kind that its CRD would refuse in a restore.
type refusalCheck struct {
	// schema is nil if the kind can have no such objects.
	schema     *schemacheck.Schema
	keepStatus bool
	found      []string
	more       int
}

func (t *snapshotter) newRefusalCheck(ctx context.Context, k *kind) (*refusalCheck, error) {
	check := &refusalCheck{keepStatus: k.rules.KeepStatus || t.options.All}
	if k.definition == nil || t.definitions.Version != "v1" {
		return check, nil
	}
	byName := metav1.ListOptions{FieldSelector: "metadata.name=" + k.definition.Name}
	for object, err := range t.list(ctx, t.definitions, "", byName) {
		if err != nil {
			return nil, err
		}
		data, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		var definition crd.Definition
		if err := json.Unmarshal(data, &definition); err != nil {
			return nil, err
		}
		// If a CRD has never changed, each object has passed its one schema, unless a rule tells a create from an update.
		if definition.Generation == 1 && len(definition.Spec.Versions) == 1 &&
			!bytes.Contains(data, []byte("optionalOldSelf")) {
			continue
		}
		for _, version := range definition.Spec.Versions {
			if version.Name == k.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
				// Only a schema from before v1 fails to compile, and a restore repairs that.
				check.schema, _ = schemacheck.Compile(version.Schema.OpenAPIV3Schema)
			}
		}
	}
	return check, nil
}

func (c *refusalCheck) examine(ctx context.Context, object *unstructured.Unstructured) {
	const mostNamed = 100
	if c.schema == nil || reasonToSkip(object) != "" {
		return
	}
	created := portable(object, c.keepStatus).Object
	c.schema.Default(created)
	switch faults := c.schema.CreateFaults(ctx, created); {
	case len(faults) == 0:
	case len(c.found) < mostNamed:
		c.found = append(c.found, fmt.Sprintf("%s: %.300s", refOf(object), strings.Join(faults, "; ")))
	default:
		c.more++
	}
}

func (c *refusalCheck) lines(k *kind) []string {
	if c.more > 0 {
		return append(c.found, fmt.Sprintf("%d more of %s", c.more, k))
	}
	return c.found
}
