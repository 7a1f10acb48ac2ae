package oldcrd_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/manifest/oldcrd"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func convert(t *testing.T, text string) (crd apiextensionsv1.CustomResourceDefinition, notes []string, err error) {
	t.Helper()
	object := &unstructured.Unstructured{Object: parse[map[string]any](t, text)}
	if notes, err = oldcrd.Convert(object); err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd)
	}
	return crd, notes, err
}

func beta(spec string) string {
	return `{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: boats.example.com},
		spec: {group: example.com, version: v1, names: {kind: Boat, plural: boats}, ` + spec + `}}`
}

func thirdParty(name, versions string) string {
	return `{apiVersion: extensions/v1beta1, kind: ThirdPartyResource, metadata: {name: ` + name +
		`}, description: Jobs, versions: [` + versions + `]}`
}

func TestWholeDefinitions(t *testing.T) {
	const anything = "{type: object, x-kubernetes-preserve-unknown-fields: true"
	for old, want := range map[string]string{
		thirdParty("cron-tab.stable.example.com", "{name: v2}, {name: v1}"): `{metadata: {name: crontabs.stable.example.com}, spec: {
			group: stable.example.com, scope: Namespaced, names: {kind: CronTab, listKind: CronTabList, plural: crontabs, singular: crontab}, versions: [
			{name: v2, served: true, storage: true, schema: {openAPIV3Schema: ` + anything + `, description: Jobs}}},
			{name: v1, served: true, schema: {openAPIV3Schema: ` + anything + `, description: Jobs}}}]}}`,
		thirdParty("net-policy.x.k8s.io", "{name: v1}"): `{metadata: {name: netpolicies.x.k8s.io,
			annotations: {api-approved.kubernetes.io: "unapproved, converted from extensions/v1beta1",
			coracle.dev/conversion-notes: "metadata.annotations: set api-approved.kubernetes.io to unapproved, as v1 requires it in this group"}}, spec: {
			group: x.k8s.io, scope: Namespaced, names: {kind: NetPolicy, listKind: NetPolicyList, plural: netpolicies, singular: netpolicy}, versions: [
			{name: v1, served: true, storage: true, schema: {openAPIV3Schema: ` + anything + `, description: Jobs}}}]}}`,
		beta(`subresources: {status: {}}, additionalPrinterColumns: [{name: Size, type: integer, JSONPath: .spec.size}],
			conversion: {strategy: Webhook, webhookClientConfig: {service: {namespace: a, name: b}}}`): `{metadata: {name: boats.example.com}, spec: {
			group: example.com, scope: Namespaced, names: {kind: Boat, listKind: BoatList, plural: boats, singular: boat},
			conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1beta1], clientConfig: {service: {namespace: a, name: b, port: 443}}}},
			versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: ` + anything + `}},
			additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]}]}}`,
	} {
		got, _, err := convert(t, old)
		wanted := parse[apiextensionsv1.CustomResourceDefinition](t, want)
		wanted.APIVersion, wanted.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
		if diff := cmp.Diff(wanted, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", old, err, diff)
		}
	}
}

func TestRepairs(t *testing.T) {
	const anyValue = "{nullable: true, x-kubernetes-preserve-unknown-fields: true}"
	for _, test := range []struct{ old, want, note string }{
		{"{properties: {a: {type: string}}}", "{type: object, properties: {a: {type: string}}}", "set the missing type to object"},
		{"{items: {type: string}, uniqueItems: true}", "{type: array, items: {type: string}}", "dropped uniqueItems"},
		{"{type: array}", "{type: array, items: " + anyValue + "}", ""},
		{"{type: array, items: [{type: string}]}", "{type: array, items: " + anyValue + "}", "dropped the list of item schemas"},
		{
			"{oneOf: [{type: string}, {type: integer}]}",
			"{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}", "",
		},
		{"{anyOf: [{type: string}, {type: boolean}]}", anyValue, "dropped anyOf"},
		{"{type: string, not: {type: string, description: d, enum: [x]}}", "{type: string, not: {enum: [x]}}", ""},
		{"{allOf: [{type: object, properties: {a: {type: integer, minimum: 1}}}]}",
			"{type: object, properties: {a: {type: integer}}, allOf: [{properties: {a: {minimum: 1}}}]}", ""},
		{
			"{type: object, properties: {a: {type: string}}, additionalProperties: false}",
			"{type: object, properties: {a: {type: string}}}",
			"dropped additionalProperties",
		},
		{"{type: object, additionalProperties: true}", "{type: object, x-kubernetes-preserve-unknown-fields: true}", ""},
		{
			"{type: string, readOnly: true}", "{type: string}",
			`left out the unknown field "spec.validation.openAPIV3Schema.properties.spec.readOnly"`,
		},
	} {
		crd, notes, err := convert(t,
			beta("preserveUnknownFields: false, validation: {openAPIV3Schema: {properties: {spec: "+test.old+"}}}"))
		if err != nil {
			t.Errorf("%s: %v", test.old, err)
			continue
		}
		diff := cmp.Diff(
			parse[apiextensionsv1.JSONSchemaProps](t, test.want),
			crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"],
		)
		if diff != "" {
			t.Errorf("%s:\n%s", test.old, diff)
		}
		if all := strings.Join(notes, "\n"); !strings.Contains(all, test.note) || (all == "") != (test.note == "") {
			t.Errorf("%s: the notes are %q, want %q", test.old, notes, test.note)
		}
	}
}

func TestUnknownFieldsAreKeptAtEveryDepth(t *testing.T) {
	crd, _, err := convert(t, beta(`validation: {openAPIV3Schema: {properties: {
		metadata: {properties: {labels: {type: object}, name: {maxLength: 9}}},
		spec: {properties: {
			list: {items: {properties: {inner: {type: object}}}},
			map: {additionalProperties: {type: object, properties: {a: {type: string}}}},
			open: {type: object, additionalProperties: true},
			free: {description: anything}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	var neutral apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &neutral, nil); err != nil {
		t.Fatal(err)
	}
	shape, err := structural.NewStructural(&neutral)
	if err != nil {
		t.Fatal(err)
	}
	const text = `{x: {a: 1}, spec: {x: {a: 1}, list: [{x: {a: 1}, inner: {x: {a: 1}}}], map: {k: {x: {a: 1}}}, open: {x: {a: 1}}, free: null}}`
	object := parse[map[string]any](t, text)
	pruning.Prune(object, shape, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, shape)
	if diff := cmp.Diff(parse[map[string]any](t, text), object); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	for old, want := range map[string]string{
		thirdParty("cron-tab.example", "{name: v1}"): "three or more",
		thirdParty(".example.com", "{name: v1}"):     "three or more",
		thirdParty("cron-tab.example.com",
			""): "versions: a ThirdPartyResource needs at least one",
		thirdParty("cron-tab.example.com", "{name: v1}, {name: v1}"): "versions[1].name",
		strings.Replace(beta(""), "version: v1,", "", 1):             "spec.versions: is missing",
		beta(
			"validation: {openAPIV3Schema: {type: string}}"): "spec.validation.openAPIV3Schema.type: Invalid value",
		beta("validation: {openAPIV3Schema: {properties: {a: {$ref: '#/b'}}}}"):    "'$ref' is not supported",
		beta("validation: {openAPIV3Schema: {properties: {a: {pattern: '(?!'}}}}"): "properties[a].pattern",
	} {
		if _, _, err := convert(t, old); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", old, err, want)
		}
	}
}
