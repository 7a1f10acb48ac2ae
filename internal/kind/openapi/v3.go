package openapi

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/coracle/coracle/internal/kind"
)

// node is a JSON object of an OpenAPI document.
type node = map[string]any

// V3 returns the document of the kinds of one group version.
func (d *Definitions) V3(kinds []*kind.Kind) ([]byte, error) {
	models, err := d.builtinModels(kinds)
	if err != nil {
		return nil, err
	}
	if err := addCustomModels(models, kinds, false); err != nil {
		return nil, err
	}
	return json.Marshal(node{
		"openapi": "3.0.0", "info": d.info(),
		"paths":      paths(kinds, parameter.v3, operation.v3),
		"components": node{"schemas": models},
	})
}

func (d *Definitions) info() node { return node{"title": "Kubernetes", "version": d.api.String()} }

// paths lays out the operations of the kinds, in the dialect of the two functions.
func paths(
	kinds []*kind.Kind, renderParameter func(parameter) node, render func(operation, node, []node) node,
) map[string]node {
	renderAll := func(parameters []parameter) []node {
		rendered := make([]node, len(parameters))
		for i, p := range parameters {
			rendered[i] = renderParameter(p)
			rendered[i]["name"], rendered[i]["in"], rendered[i]["description"] = p.name, p.in, p.description
			if p.in == "path" {
				rendered[i]["required"] = true
			}
		}
		return rendered
	}
	all := map[string]node{}
	for _, k := range kinds {
		for _, op := range operations(k) {
			if all[op.path] == nil {
				all[op.path] = node{"parameters": renderAll(pathParameters(op.path))}
			}
			all[op.path][op.method] = render(op, node{
				"tags": []string{op.tag}, "description": op.description, "operationId": op.id,
				"x-kubernetes-action": op.action,
				typeExtension:         typeNode(op.kind),
			}, renderAll(op.parameters))
		}
	}
	return all
}

// responses lists an operation's answers, with the body of each success under key.
func (op operation) responses(key string, body node) node {
	responses := node{"401": node{"description": http.StatusText(http.StatusUnauthorized)}}
	for _, code := range op.codes {
		responses[strconv.Itoa(code)] = node{"description": http.StatusText(code), key: body}
	}
	return responses
}

func (p parameter) v3() node {
	return node{"schema": node{"type": p.jsonType, "uniqueItems": true}}
}

func (op operation) v3(rendered node, parameters []node) node {
	content := func(mediaTypes []string, model string) node {
		all := node{}
		for _, mediaType := range mediaTypes {
			all[mediaType] = node{"schema": node{"$ref": Ref(model, false)}}
		}
		return all
	}
	rendered["parameters"] = parameters
	rendered["responses"] = op.responses("content", content(op.produces, op.answer))
	if op.body != "" {
		rendered["requestBody"] = node{"content": content(op.consumes, op.body), "required": !op.optionalBody}
	}
	return rendered
}
