package toolkit

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/crd"
)

func (b *bed) refusal(options crd.InstallOptions, text string) crd.Report {
	b.Helper()
	generation := must(b.factory.Get(b.ctx, "boats."+b.group))(b).Generation
	_, err := b.factory.Install(b.ctx, b.definitions(text), options)
	unsafe, refused := errors.AsType[*crd.UnsafeError](err)
	if !refused {
		b.Fatalf("got %v, want a refusal", err)
	}
	b.want("the generation after a refusal", must(b.factory.Get(b.ctx, "boats."+b.group))(b).Generation, fmt.Sprint(generation))
	return unsafe.Report
}

func TestUpgradeCheckNamesTheObjects(t *testing.T) {
	onEachServer(t, func(b *bed) {
		const oars, name = "oars: {type: array, items: {type: object, properties: {wood: {type: string}}}}", "name: {type: string}"
		withProperties := func(properties ...string) string {
			return boatsCRD(version("v1", true, strings.Join(properties, ", ")))
		}
		b.apply(withProperties(seats, oars, name, "unused: {type: string}"), boat("big", "seats: 9, name: x"), boat("rowed", "oars: [{}, {wood: ash}]"), boat("bare", ""))

		for _, test := range []struct{ definition, changes, impacts string }{
			{withProperties(seats, name, "oars: {type: array, items: {type: object}}"),
				"[v1 spec.oars[*].wood: field removed v1 spec.unused: field removed]", "[NS/rowed in v1 loses spec.oars[1].wood]"},
			{withProperties("seats: {type: string}", oars, name, "unused: {type: string}"),
				"[v1 spec.seats: type changed: from integer to string]", `[NS/big in v1 turns invalid: spec.seats: must be of type string: "integer"]`},
			{strings.Replace(withProperties(seats, oars, name, "unused: {type: string}"), "spec: {type: object,", "spec: {type: object, required: [name],", 1),
				"[v1 spec.name: field required]", "[NS/bare in v1 turns invalid: spec.name: Required value NS/rowed in v1 turns invalid: spec.name: Required value]"},
			{withProperties("seats: {type: integer, x-kubernetes-validations: [{rule: self < 5, message: too many}]}", oars, name, "unused: {type: string}"),
				"[v1 spec.seats: rule tightened: new rule self < 5]", "[NS/big in v1 turns invalid: spec.seats: too many]"},
			{boatsCRD(version("v1", false, strings.Join([]string{seats, oars, name, "unused: {type: string}"}, ", ")), version("v2", true, oars+", "+name)),
				"[v2 spec.seats: field removed v2 spec.unused: field removed]", "[NS/big in v2 loses spec.seats]"},
		} {
			report := b.refusal(crd.InstallOptions{}, test.definition)
			b.want("the changes", report.Changes, test.changes)
			b.want("the impacts", report.Impacts, test.impacts)
		}
		rescoped := strings.Replace(withProperties(seats, oars, name, "unused: {type: string}"), "Namespaced", "Cluster", 1)
		b.want("a forced change of scope", b.refusal(crd.InstallOptions{Force: true}, rescoped).Changes, "[scope changed: from Namespaced to Cluster]")
		b.wantError(errorOf(b.factory.Install(b.ctx, b.definitions(strings.Replace(rescoped, "Cluster", "namespaced", 1)), crd.InstallOptions{})), `spec.scope: Unsupported value: "namespaced"`)

		harmless := withProperties(seats, oars, name)
		b.want("a strict refusal", b.refusal(crd.InstallOptions{Strict: true}, harmless), "{[v1 spec.unused: field removed] []}")
		b.want("a change that harms nothing", b.install(harmless), "[{boats.GROUP updated {[v1 spec.unused: field removed] []} <nil>}]")

		const small = "seats: {type: integer, maximum: 4}"
		forced := must(b.factory.Install(b.ctx, b.definitions(withProperties(small, oars, name)), crd.InstallOptions{Force: true}))(b)
		b.want("a forced update", []any{forced[0].Action, len(forced[0].Report.Impacts), must(b.factory.Count(b.ctx, "boats."+b.group))(b)}, "[updated 1 3]")
		b.want("an object that was invalid already", b.install(withProperties(small, oars, "name: {type: string, maxLength: 9}"))[0].Report.Impacts, "[]")
	})
}

func TestUpgradeCheckWithFewRights(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.apply(boatsCRD(version("v1", true, seats)), boat("a", "seats: 1"))
		// as returns the factory of a user who may do only some things, and only to CRDs.
		as := func(user string, verbs ...string) *crd.Factory {
			b.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: `+user+`},
				rules: [{apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [`+strings.Join(verbs, ", ")+`]}]}`,
				`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: `+user+`},
				roleRef: {kind: ClusterRole, name: `+user+`}, subjects: [{kind: User, name: `+user+`}]}`)
			config := rest.CopyConfig(b.server.Config)
			config.Impersonate.UserName = b.expand(user)
			factory := must(crd.NewFactory(config))(b)
			b.eventually("the role is in force", func() bool { return errorOf(factory.Get(b.ctx, "boats."+b.group)) == nil })
			return factory
		}
		wider := b.definitions(boatsCRD(version("v1", true, seats+", oars: {type: integer}")))
		b.want("a reader's check", done(must(as("NS-reader", "get").Check(b.ctx, wider, crd.InstallOptions{}))(b)), "[updated]")
		writer := as("NS-writer", "get", "list", "watch", "update")
		b.wantError(errorOf(writer.Install(b.ctx, b.definitions(boatsCRD(version("v1", true, ""))), crd.InstallOptions{})), "check the update against the stored objects", "forbidden")
		must(writer.Install(b.ctx, wider, crd.InstallOptions{}))(b)
	})
}

// renameSeats converts between v1, which has seats, and v2, which has berths.
func renameSeats(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	_ = json.NewDecoder(r.Body).Decode(&review)
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var object unstructured.Unstructured
		_ = object.UnmarshalJSON(raw.Raw)
		spec, _ := object.Object["spec"].(map[string]any)
		name := map[string]string{"v1": "seats", "v2": "berths"}[path.Base(review.Request.DesiredAPIVersion)]
		object.Object["spec"] = map[string]any{name: cmp.Or(spec["seats"], spec["berths"])}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: &object})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func TestUpgradeThroughAConversionWebhook(t *testing.T) {
	onEachServer(t, func(b *bed) {
		hook := httptest.NewTLSServer(http.HandlerFunc(renameSeats))
		defer hook.Close()
		// As a list of bytes, since base64 could spell a placeholder.
		ca := strings.ReplaceAll(fmt.Sprintf("%d", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})), " ", ", ")
		converted := func(ca, berths string) string {
			return strings.Replace(boatsCRD(version("v1", false, seats), version("v2", true, berths)), "scope:", fmt.Sprintf(
				"conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s}}}, scope:", hook.URL, ca), 1)
		}
		const berths = "berths: {type: integer}"
		b.apply(boatsCRD(version("v1", true, seats)), boat("a", "seats: 9"))
		b.install(converted(ca, berths))
		b.want("with the CA left to an injector", done(b.install(converted("null", berths))), "[unchanged]")
		b.want("a rule in the new version", b.refusal(crd.InstallOptions{}, converted(ca, "berths: {type: integer, maximum: 4}")).Impacts,
			"[NS/a in v2 turns invalid: spec.berths: should be less than or equal to 4]")
		b.want("dropping the webhook too early", b.refusal(crd.InstallOptions{}, boatsCRD(version("v1", false, seats), version("v2", true, berths))).Changes,
			"[conversion webhook dropped: objects may be stored in [v1 v2]]")
		must(b.factory.Migrate(b.ctx, "boats."+b.group, crd.MigrateOptions{}))(b)
		b.install(boatsCRD(version("v2", true, berths)))
		b.want("without v1 and the webhook", must(b.get(inV2(boat("a", ""))))(b).Object["spec"], "map[berths:9]")
		must(b.client.Apply(b.ctx, b.objects(inV2(boat("a", "berths: 3"))), client.ApplyOptions{ForceConflicts: true}))(b)
	})
}

func inV2(text string) string { return strings.Replace(text, "/v1", "/v2", 1) }

// revisions returns the resourceVersion of each boat, which changes when it is stored anew.
func (b *bed) revisions(version string) map[string]string {
	b.Helper()
	revisions := map[string]string{}
	for _, item := range must(b.client.Dynamic().Resource(schema.GroupVersionResource{Group: b.group, Version: version, Resource: "boats"}).List(b.ctx, metav1.ListOptions{}))(b).Items {
		revisions[item.GetName()] = item.GetResourceVersion()
	}
	return revisions
}

func (b *bed) storedVersions() []string {
	b.Helper()
	return must(b.factory.Get(b.ctx, "boats."+b.group))(b).Status.StoredVersions
}

func TestMigrationStopsAndResumes(t *testing.T) {
	onEachServer(t, func(b *bed) {
		const count = 520 // more than a page
		name := "boats." + b.group
		b.install(boatsCRD(version("v1", true, seats)))
		b.together(count, func(i int) error {
			return b.client.Runtime().Create(b.ctx, b.objects(boat(fmt.Sprint("b", i), "seats: 1"))[0])
		})
		before := b.revisions("v1")
		b.install(boatsCRD(version("v1", false, seats), version("v2", true, seats)))
		onlyV2 := boatsCRD(version("v2", true, seats))
		b.want("dropping v1 too early", b.refusal(crd.InstallOptions{}, onlyV2).Changes, "[v1: stored version dropped]")

		ctx, stop := context.WithCancel(b.ctx)
		defer stop()
		_, err := b.factory.Migrate(ctx, name, crd.MigrateOptions{Progress: func(int) { stop() }})
		b.want("a stopped migration", []any{errors.Is(err, context.Canceled), b.storedVersions()}, "[true [v1 v2]]")

		tap := b.tap()
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/b7") {
				return answer(http.StatusBadRequest, "{}"), nil
			}
			if r.URL.Query().Has("continue") && tap.count("continue=") == 1 {
				return answer(http.StatusGone, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}`), nil
			}
			return next.RoundTrip(r)
		})
		partial, err := must(crd.NewFactory(tap.config))(b).Migrate(b.ctx, name, crd.MigrateOptions{})
		b.wantError(err, "1 of the objects could not be rewritten:\nNS/b7")
		b.want("a failed migration, whose list expired too", []any{partial, b.storedVersions()}, "[{v2 519 []} [v1 v2]]")

		b.want("the rest", must(b.factory.Migrate(b.ctx, name, crd.MigrateOptions{}))(b), "{v2 520 [v1]}")
		b.want("once more", must(b.factory.Migrate(b.ctx, name, crd.MigrateOptions{}))(b), "{v2 0 []}")
		b.install(onlyV2)
		after := b.revisions("v2")
		for boat, revision := range before {
			if after[boat] == revision || after[boat] == "" {
				b.Fatalf("%s was not stored anew: its revision was %s, and is %q", boat, revision, after[boat])
			}
		}
	})
}

func TestMigrationLosesNothingUnlessForced(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.apply(boatsCRD(version("v1", true, seats)), boat("a", "seats: 1"))
		must(b.factory.Install(b.ctx, b.definitions(boatsCRD(version("v1", false, seats), version("v2", true, ""))), crd.InstallOptions{Force: true}))(b)
		b.wantError(errorOf(b.factory.Migrate(b.ctx, "boats."+b.group, crd.MigrateOptions{})), "NS/a in v2 loses spec.seats")
		b.want("forced", must(b.factory.Migrate(b.ctx, "boats."+b.group, crd.MigrateOptions{Force: true}))(b), "{v2 1 [v1]}")
	})
}

func TestForcingOutAStoredVersionKeepsItsObjects(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.apply(boatsCRD(version("v1", true, seats)), boat("a", "seats: 1"))
		uid := must(b.get(boat("a", "")))(b).GetUID()
		results := must(b.factory.Install(b.ctx, b.definitions(boatsCRD(version("v2", true, seats))), crd.InstallOptions{Force: true}))(b)
		b.want("the result", results, "[{boats.GROUP updated {[v1: stored version dropped] []} <nil>}]")
		kept := must(b.get(inV2(boat("a", ""))))(b)
		b.want("afterwards", []any{kept.GetUID() == uid, kept.Object["spec"], b.storedVersions()}, "[true map[seats:1] [v2]]")
		b.wantError(errorOf(b.client.Apply(b.ctx, b.objects(inV2(boat("a", "seats: 3"))), client.ApplyOptions{})), `conflict with "test"`)
	})
}

func TestManagedFieldsLeaveADroppedVersion(t *testing.T) {
	onEachServer(t, func(b *bed) {
		const both = seats + ", oars: {type: integer}"
		b.install(boatsCRD(version("v1", true, both), version("v2", false, both)))
		owner := ctrlclient.FieldOwner("skipper")
		b.check(b.client.Runtime().Create(b.ctx, b.objects(boat("a", "seats: 1"))[0], owner))
		b.check(b.client.Runtime().Patch(b.ctx, b.objects(inV2(boat("a", "")))[0], ctrlclient.RawPatch(types.MergePatchType, []byte(`{"spec": {"oars": 2}}`)), owner))
		b.install(boatsCRD(version("v1", true, both)))
		b.wantError(errorOf(b.client.Apply(b.ctx, b.objects(boat("a", "seats: 5, oars: 5")), client.ApplyOptions{})), `2 conflicts: conflicts with "skipper" using GROUP/v1`)
	})
}
