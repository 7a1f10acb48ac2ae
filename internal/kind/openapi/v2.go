package openapi

import (
	"encoding/json"
	"maps"

	gnostic "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/coracle/coracle/internal/kind"
)

// Part is a piece of the v2 document, which describes all kinds at once. Parts
// are built one by one, so that a new CRD does not rebuild the others.
type Part struct {
	Paths       map[string]json.RawMessage `json:"paths"`
	Definitions map[string]json.RawMessage `json:"definitions"`
}

// V2Part describes some kinds. The part with the built-in kinds also has the schemas that all parts share.
func (d *Definitions) V2Part(kinds []*kind.Kind) (*Part, error) {
	part := &Part{Paths: map[string]json.RawMessage{}, Definitions: map[string]json.RawMessage{}}
	var err error
	for path, item := range paths(kinds, parameter.v2, operation.v2) {
		if part.Paths[path], err = json.Marshal(item); err != nil {
			return nil, err
		}
	}
	if len(kinds) == 0 || kinds[0].Definition != nil {
		return part, addCustomModels(part.Definitions, kinds, true)
	}
	models, err := d.builtinModels(kinds)
	if err != nil {
		return nil, err
	}
	for name, data := range models {
		var model spec.Schema
		if err := model.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		toV2(&model)
		if part.Definitions[name], err = json.Marshal(model); err != nil {
			return nil, err
		}
	}
	return part, nil
}

// V2 joins parts into a document.
func (d *Definitions) V2(parts ...*Part) ([]byte, error) {
	paths, definitions := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for _, part := range parts {
		maps.Copy(paths, part.Paths)
		maps.Copy(definitions, part.Definitions)
	}
	return json.Marshal(node{"swagger": "2.0", "info": d.info(), "paths": paths, "definitions": definitions})
}

// V2Protobuf returns a part as a document in protobuf. Such documents merge by concatenation.
func (d *Definitions) V2Protobuf(part *Part) ([]byte, error) {
	data, err := d.V2(part)
	if err != nil {
		return nil, err
	}
	document, err := gnostic.ParseDocument(data)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(document)
}

func (p parameter) v2() node { return node{"type": p.jsonType, "uniqueItems": true} }

func (op operation) v2(rendered node, parameters []node) node {
	if op.body != "" {
		parameters = append(parameters, node{
			"name": "body", "in": "body", "required": !op.optionalBody, "schema": node{"$ref": Ref(op.body, true)},
		})
	}
	rendered["parameters"], rendered["schemes"] = parameters, []string{"https"}
	rendered["consumes"], rendered["produces"] = op.consumes, op.produces
	rendered["responses"] = op.responses("schema", node{"$ref": Ref(op.answer, true)})
	return rendered
}
