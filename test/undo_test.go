package test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

var undoSeed = flag.Uint64("undo-seed", 0, "the seed of the undo property test, in place of a random one")

// TestUndoGivesBackTheEarlierContent makes random writes. After each random edit or deletion, an undo must give back the whole state.
func TestUndoGivesBackTheEarlierContent(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"memory", "sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seed := *undoSeed
			if seed == 0 {
				seed = rand.Uint64()
			}
			t.Logf("-undo-seed %d", seed)
			server, c := ownServer(t, configOfStore(t, name))
			w := &world{client: c, random: rand.New(rand.NewPCG(seed, 0)), past: must(history.New(server.RESTConfig()))(t)}
			w.paths = map[string]string{"widgets." + c.group(): c.widgets(), "configmaps": "/api/v1/namespaces/" + c.id + "/configmaps"}
			for round := range 30 {
				for range 4 {
					w.write()
				}
				before := w.settled()
				for len(before) == 0 { // a cascade has taken everything
					w.write()
					before = w.settled()
				}
				ref, what := w.mishap(before)
				after := w.settled()
				steps, err := w.past.Undo(t.Context(), must(w.past.Plan(t.Context(), ref, history.PlanOptions{}))(t), nil)
				if diff := cmp.Diff(before, w.settled()); err != nil || diff != "" || cmp.Equal(before, after) {
					t.Fatalf("round %d, %s %+v: %v, %+v (-before +undone):\n%s", round, what, ref, err, steps, diff)
				}
			}
		})
	}
}

// world is a namespace of Widgets and ConfigMaps that own each other.
type world struct {
	*client
	random *rand.Rand
	past   *history.Client
	paths  map[string]string
	made   int
}

// objects returns what there is, by path.
func (w *world) objects() map[string]gjson.Result {
	all := map[string]gjson.Result{}
	for _, path := range w.paths {
		for _, obj := range w.do("GET", path, "").get("items").Array() {
			all[path+"/"+obj.Get("metadata.name").Str] = obj
		}
	}
	return all
}

// settled plays the part of an operator with a finalizer until the collector has done, and returns each object's content.
func (w *world) settled() (content map[string]string) {
	eventually(w.t, "all is settled", func() bool {
		revision := w.do("GET", "/api/v1/namespaces?limit=1", "").version()
		objects, names := w.objects(), map[string]string{}
		for _, obj := range objects {
			names[obj.Get("metadata.uid").Str] = obj.Get("metadata.name").Str
		}
		quiet := true
		for _, path := range []string{"/api/v1/namespaces/" + w.id, crdsPath + "/widgets." + w.group()} {
			quiet = quiet && !w.do("GET", path, "").get("metadata.deletionTimestamp").Exists()
		}
		content = map[string]string{}
		for path, obj := range objects {
			content[path] = obj.Get("{spec,status,data,metadata.labels,metadata.finalizers}").Raw
			for _, owner := range obj.Get("metadata.ownerReferences").Array() {
				content[path] += " owned by " + names[owner.Get("uid").Str]
				quiet = quiet && names[owner.Get("uid").Str] != ""
			}
			if obj.Get("metadata.deletionTimestamp").Exists() {
				quiet = false
				w.do("PATCH", path, `[{op: test, path: /metadata/finalizers/0, value: example.com/hold}, {op: remove, path: /metadata/finalizers/0}]`,
					jsonPatch)
			}
		}
		return quiet && w.do("GET", "/api/v1/namespaces?limit=1", "").version() == revision
	})
	return content
}

func pick[V any](random *rand.Rand, from map[string]V) string {
	return slices.Sorted(maps.Keys(from))[random.IntN(len(from))]
}

func (w *world) write() {
	w.settled()
	objects := w.objects()
	switch choice := w.random.IntN(8); {
	case len(objects) > 3 && choice == 0:
		w.expect(200, "DELETE", pick(w.random, objects), "")
	case len(objects) > 3 && choice == 1:
		w.edit(pick(w.random, objects))
	case len(objects) > 3 && choice == 2:
		// This may close a circle.
		w.expect(200, "PATCH", pick(w.random, objects), `{"metadata":{`+w.owners(objects)+`}}`, mergePatch)
	default:
		w.made++
		name, metadata := fmt.Sprint("o", w.made), w.owners(objects)+[]string{"", "", `,"finalizers":["example.com/hold"]`}[w.random.IntN(3)]
		if w.random.IntN(2) == 0 {
			w.expect(201, "POST", w.paths["configmaps"], fmt.Sprintf(`{"metadata":{"name":%q,%s}}`, name, metadata))
		} else {
			w.expect(201, "POST", w.paths["widgets."+w.group()], w.widget(name, metadata, ""))
			w.edit(w.paths["widgets."+w.group()] + "/" + name)
		}
	}
}

func (w *world) owners(objects map[string]gjson.Result) string {
	chosen := map[string]bool{}
	for range min(w.random.IntN(3), len(objects)) {
		chosen[pick(w.random, objects)] = true
	}
	var references []string
	for _, path := range slices.Sorted(maps.Keys(chosen)) {
		of := `"apiVersion":"v1","kind":"ConfigMap"`
		if strings.Contains(path, "/widgets/") {
			of = `"apiVersion":"` + w.group() + `/v1","kind":"Widget"`
		}
		references = append(references, fmt.Sprintf(`{%s,"name":%s,"uid":%s,"blockOwnerDeletion":%t}`,
			of, objects[path].Get("metadata.name").Raw, objects[path].Get("metadata.uid").Raw, w.random.IntN(2) == 0))
	}
	return `"ownerReferences":[` + strings.Join(references, ",") + "]"
}

func (w *world) edit(path string) {
	w.made++
	switch ready := w.do("GET", path, "").get("status.ready").Bool(); {
	case !strings.Contains(path, "/widgets/"):
		w.expect(200, "PATCH", path, fmt.Sprintf(`data: {k%d: "v"}`, w.made), mergePatch)
	case w.random.IntN(2) == 0:
		w.expect(200, "PATCH", path+"/status", fmt.Sprintf("status: {ready: %t}", !ready), mergePatch)
	default:
		w.expect(200, "PATCH", path, fmt.Sprintf("spec: {size: %d}", w.made), mergePatch)
	}
}

// mishap makes a change that is to be undone.
func (w *world) mishap(content map[string]string) (history.Ref, string) {
	path := pick(w.random, content)
	ref := history.Ref{Resource: "configmaps", Namespace: w.id, Name: path[strings.LastIndex(path, "/")+1:]}
	if strings.Contains(path, "/widgets/") {
		ref.Resource = "widgets." + w.group()
	}
	what := []string{"edit", "Background", "Background", "Foreground", "Orphan", "namespace", "CRD"}[w.random.IntN(7)]
	switch {
	case what == "edit":
		w.edit(path)
	case what == "CRD" && ref.Resource != "configmaps":
		w.expect(200, "DELETE", crdsPath+"/"+ref.Resource, "")
		ref = history.Ref{Resource: "customresourcedefinitions.apiextensions.k8s.io", Name: ref.Resource}
	case what == "CRD" || what == "namespace":
		w.expect(200, "DELETE", "/api/v1/namespaces/"+w.id, "")
		ref = history.Ref{Resource: "namespaces", Name: w.id}
	default:
		w.expect(200, "DELETE", path+"?propagationPolicy="+what, "")
	}
	return ref, what
}

func TestUndoOfANamespaceWithBuiltinKinds(t *testing.T) {
	t.Parallel()
	server, c := ownServer(t, coracle.Config{})
	c.createNamespace("shop")
	const template = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]%s}}"
	kinds := map[string]string{
		"/api/v1/namespaces/shop/services":               "spec: {type: NodePort, ports: [{port: 80}]}",
		"/api/v1/namespaces/shop/pods":                   "spec: {containers: [{name: c, image: i}]}",
		"/api/v1/namespaces/shop/persistentvolumeclaims": "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}",
		"/apis/apps/v1/namespaces/shop/deployments":      "spec: {selector: {matchLabels: {a: b}}, " + fmt.Sprintf(template, "") + "}",
		"/apis/batch/v1/namespaces/shop/jobs":            "spec: {" + fmt.Sprintf(template, ", restartPolicy: Never") + "}",
	}
	content := func(got answer) string {
		return uidPattern.ReplaceAllString(got.get("{spec,status,metadata.labels,metadata.finalizers,metadata.managedFields}").Raw, "<uid>")
	}
	want := map[string]string{}
	for path, spec := range kinds {
		want[path] = content(c.expect(201, "POST", path, "{metadata: {name: a}, "+spec+"}"))
	}
	c.expect(200, "DELETE", "/api/v1/namespaces/shop", "")
	c.awaitGone("/api/v1/namespaces/shop")
	past := must(history.New(server.RESTConfig()))(t)
	plan := must(past.Plan(t.Context(), history.Ref{Resource: "namespaces", Name: "shop"}, history.PlanOptions{}))(t)
	must(past.Undo(t.Context(), plan, nil))(t)
	for path := range kinds {
		equal(t, path, content(c.expect(200, "GET", path+"/a", "")), want[path])
	}

	// The same undo again takes up only what is missing.
	c.expect(200, "DELETE", "/api/v1/namespaces/shop/services/a", "")
	taken := map[history.Action]int{}
	must(past.Undo(t.Context(), must(past.Plan(t.Context(), plan.Ref, history.PlanOptions{To: plan.To}))(t), func(step history.Step) { taken[step.Action]++ }))(t)
	equal(t, "steps", fmt.Sprint(taken), "map[keep:4 restore:1 revert:1]")
}
