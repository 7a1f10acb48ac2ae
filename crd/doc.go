// Package crd manages custom resource definitions on any Kubernetes API server, from a Go type to a typed store.
//
// A [Definition] comes from Go types ([FromTypes]), files ([FromFiles], [FromFS]) or names ([FromNames]).
// A [Factory] installs it, checks each update against the stored objects, migrates those, and removes it.
// A [Store] reads, writes and watches the objects as plain structs.
//
// # Struct tags
//
// Fields are named and inlined as encoding/json does it. One is required unless it is omitempty or omitzero.
// A struct with a status gets the status subresource. Free text has tags of its own:
//
//	description:"TEXT"
//	pattern:"REGEXP"            with each backslash doubled
//	default:"VALUE"             a string as it stands, anything else as JSON
//	rule:"CEL" message:"TEXT"   both can repeat
//
// The tag crd takes the rest, separated by commas, as in crd:"min=1,max=9,column":
//
//	required, optional, nullable, immutable
//	enum=A|B, format=NAME
//	min=N, max=N, exclusiveMin=N, exclusiveMax=N, multipleOf=N
//	minLength=N, maxLength=N, minItems=N, maxItems=N, minProperties=N, maxProperties=N
//	listType=atomic|set, listMapKeys=A|B, mapType=atomic|granular
//	items.OPTION                for the items of a list or the values of a map
//	preserveUnknownFields, embeddedResource
//	schemaless                  any JSON, as for a type that contains itself
//	type=NAME                   for a type that writes its own JSON
//	column[=NAME], wideColumn[=NAME], selectable
//	scale=spec|status|selector
//
// The tags of a blank field apply to its struct, which apimachinery's unstructured converter then cannot take:
//
//	_ struct{} `rule:"self.min <= self.max"`
package crd
