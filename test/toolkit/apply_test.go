package toolkit

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/crd"
)

func configMap(name, rest string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: NS}, " + rest + "}"
}

func TestApplyOrdersAndDryRuns(t *testing.T) {
	onEachServer(t, func(b *bed) {
		const owned = `{apiVersion: v1, kind: ConfigMap, metadata: {name: owned, namespace: NS,
			ownerReferences: [{apiVersion: GROUP/v1, kind: Boat, name: a, uid: from-elsewhere}]}}`
		texts := []string{
			owned, boat("a", "seats: 1"), "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: NS-new}}",
			"{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}",
			boatsCRD(version("v1", true, seats)), "{apiVersion: v1, kind: Namespace, metadata: {name: NS-new}}",
		}
		apply := func(dryRun bool) []client.Outcome {
			objects := b.objects(texts...)
			outcomes := must(b.client.Apply(b.ctx, objects, client.ApplyOptions{DryRun: dryRun, Wait: true}))(b)
			b.want("the given objects are as they were", reflect.DeepEqual(objects, b.objects(texts...)), "true")
			return outcomes
		}
		b.want("a dry run", apply(true), "[CustomResourceDefinition.apiextensions.k8s.io boats.GROUP created Namespace NS-new created ServiceAccount NS/robot created "+
			"Secret NS-new/s created (not tried, as its namespace does not exist yet) Boat.GROUP NS/a created (not tried, as its kind is not served yet) ConfigMap NS/owned created]")
		b.want("after it there is a CRD", must(b.factory.Has(b.ctx, "boats."+b.group))(b), "false")
		b.want("the first apply", actions(apply(false)), "[created created created created created created]")
		b.want("the owner", must(b.get(owned))(b).GetOwnerReferences()[0].UID, string(must(b.get(boat("a", "")))(b).GetUID()))
		texts[1] = boat("a", "seats: 2")
		b.want("a dry run of a change", actions(apply(true)), "[unchanged unchanged unchanged unchanged updated unchanged]")
		b.want("the change", actions(apply(false)), "[unchanged unchanged unchanged unchanged updated unchanged]")
	})
}

func actions(outcomes []client.Outcome) (all []client.Action) {
	for _, outcome := range outcomes {
		all = append(all, outcome.Action)
	}
	return all
}

func TestApplyReportsEachFailure(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.apply(boatsCRD(version("v1", true, seats)), boat("a", "seats: 1"), configMap("theirs", "data: {k: v}"))
		outcomes, err := b.client.Apply(b.ctx, b.objects(
			boatsCRD(version("v1", true, "")), configMap("theirs", "data: {k: w}"), configMap("fine", ""), configMap("fine", ""),
			boat("b", "sets: 1"), "{apiVersion: GROUP/v1, kind: Ghost, metadata: {name: g}}"), client.ApplyOptions{})
		b.want("the actions", actions(outcomes), "[failed failed created failed failed failed]")
		b.wantError(err, "NS/a in v1 loses spec.seats", `conflict with "test"`, "NS/fine: is given more than once", "sets", `no matches for kind "Ghost"`)
		_, unsafe := errors.AsType[*crd.UnsafeError](outcomes[0].Err)
		b.want("the errors keep their types", unsafe && apierrors.IsConflict(outcomes[1].Err), "true")
		b.wantError(errorOf(b.client.Apply(b.ctx, nil, client.ApplyOptions{Prune: true})), "needs the name of a set")
	})
}

func TestApplyWaitsForReadiness(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.apply(boatsCRD(version("v1", true, seats)), boat("a", ""))
		objects := b.objects(boat("a", ""))
		setStatus := func(condition, status string) {
			patch := `{"status": {"conditions": [{"type": "` + condition + `", "status": "` + status + `", "message": "low tide"}]}}`
			must(must(b.client.Resource(b.ctx, objects[0]))(b).Patch(b.ctx, "a", types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"))(b)
		}
		setStatus("Ready", "False")
		_, err := b.client.Apply(b.ctx, objects, client.ApplyOptions{Wait: true, Timeout: 100 * time.Millisecond})
		b.wantError(err, "Boat.GROUP NS/a: is not ready (low tide)")
		b.want("it is a timeout", errors.Is(err, context.DeadlineExceeded), "true")

		for _, test := range []struct{ condition, want string }{{"Stalled", "Boat.GROUP NS/a: is not ready (low tide): has failed"}, {"Ready", "<nil>"}} {
			setStatus("Ready", "False")
			tap, done := b.tap(), make(chan error, 1)
			c := must(client.New(tap.config))(b)
			go func() { done <- errorOf(c.Apply(b.ctx, objects, client.ApplyOptions{Wait: true})) }()
			b.eventually("it watches", func() bool { return tap.count("watch=true") > 0 })
			setStatus(test.condition, "True")
			b.want("after "+test.condition, <-done, test.want)
		}
	})
}

func TestPruneDeletesOnlyWhatItOwns(t *testing.T) {
	onEachServer(t, func(b *bed) {
		namespace := func(name string) string { return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}" }
		options := client.ApplyOptions{Set: b.namespace, Prune: true}
		must(b.client.Apply(b.ctx, b.objects(configMap("stays", ""), configMap("goes", ""), boatsCRD(version("v1", true, seats)), boat("ours", ""),
			namespace("NS-empty"), namespace("NS-used")), options))(b)
		const copied = "{apiVersion: v1, kind: ConfigMap, metadata: {name: copy, namespace: NS-used, labels: {coracle.dev/set: NS}}}"
		b.apply(boat("theirs", ""), copied)
		b.wantError(errorOf(b.client.Apply(b.ctx, b.objects(configMap("goes", "")), client.ApplyOptions{Set: "other"})), `belongs to the set "NS"`)

		outcomes, _ := b.client.Apply(b.ctx, b.objects(configMap("stays", "data: {'not a key': v}")), options)
		b.want("nothing is pruned after a failure", actions(outcomes), "[failed]")
		for _, dryRun := range []bool{true, false} {
			must(b.get(configMap("goes", "")))(b)
			options.DryRun, options.Wait = dryRun, true
			b.want("the outcomes", must(b.client.Apply(b.ctx, b.objects(configMap("stays", "")), options))(b),
				"[ConfigMap NS/stays unchanged Boat.GROUP NS/ours pruned ConfigMap NS/goes pruned Namespace NS-used kept (it still holds ConfigMap NS-used/copy) "+
					"Namespace NS-empty pruned CustomResourceDefinition.apiextensions.k8s.io boats.GROUP kept (it still holds Boat.GROUP NS/theirs)]")
		}
		var exist []bool
		for _, text := range []string{configMap("goes", ""), boat("ours", ""), namespace("NS-empty"), boat("theirs", ""), copied} {
			exist = append(exist, !apierrors.IsNotFound(errorOf(b.get(text))))
		}
		b.want("what is left", exist, "[false false false true true]")
	})
}
