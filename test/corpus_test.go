package test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/testbed"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the mistakes that the corpus comparison makes")
	mistakes = flag.Int("mistakes", 8, "how many mistakes it makes in each object")
)

// readCorpus returns the objects in the folders of that name, one below each project.
func readCorpus(t *testing.T, folder string) []manifest.Document {
	t.Helper()
	var documents []manifest.Document
	for _, file := range must(filepath.Glob(filepath.Join(corpus(t), "*", folder, "*.y*ml")))(t) {
		// Some examples are templates or fragments, which no server would take.
		found, _ := manifest.Parse(file, must(os.ReadFile(file))(t))
		documents = append(documents, found...)
	}
	if len(documents) == 0 {
		t.Fatalf("the corpus has no %s", folder)
	}
	return documents
}

func TestKubectlInstallsTheCorpus(t *testing.T) {
	t.Parallel()
	crds, dir := readCorpus(t, "crds"), t.TempDir()
	running, c := ownProcess(t, dir)
	var groups []string
	for _, folder := range must(filepath.Glob(filepath.Join(corpus(t), "*", "crds")))(t) {
		c.kubectl("apply", "--server-side", "-f", folder)
	}
	var resources []string
	for _, crd := range crds {
		_, group, _ := strings.Cut(crd.Object.GetName(), ".")
		groups, resources = append(groups, group), append(resources, crd.Object.GetName())
	}
	// Examples reuse names, so each gets a namespace of its own.
	var examples []byte
	count := 0
	for i, example := range readCorpus(t, "examples") {
		if obj := example.Object; slices.Contains(groups, obj.GroupVersionKind().Group) {
			obj.SetOwnerReferences(nil) // or the collector would take it
			obj.SetNamespace(fmt.Sprint("example-", i))
			obj.SetName(fmt.Sprint("example-", i))
			c.createNamespace(obj.GetNamespace())
			examples, count = append(examples, must(obj.MarshalJSON())(t)...), count+1
		}
	}
	// A few are invalid, as the comparison with kube-apiserver confirms.
	output, _ := c.run(string(examples), "kubectl", "create", "--validate=warn", "-f", "-")
	created := strings.Count(output, " created\n")
	t.Logf("created %d of %d examples", created, count)
	if created < count*9/10 {
		t.Errorf("too few examples were created:\n%s", output)
	}
	refused, _ := c.run("", "kubectl", "create", "--dry-run=server", "-f", filepath.Join(corpus(t), "gateway-api", "invalid"))
	equal(t, "invalid examples refused", strings.Count(refused, " is invalid: "), len(readCorpus(t, "invalid")))

	everything := []string{"get", "crd," + strings.Join(resources, ","), "-A", "-o", "jsonpath={range .items[*]}{.metadata.uid} {.metadata.resourceVersion}{'\\n'}{end}"}
	before := c.kubectl(everything...)
	equal(t, "objects", strings.Count(before, "\n"), len(crds)+created)
	running.Kill()
	_, c = ownProcess(t, dir)
	equal(t, "after kill -9", c.kubectl(everything...), before)
}

// comparison sends each request to Coracle and to kube-apiserver.
type comparison struct {
	t            *testing.T
	ours, theirs *client
	codes        map[int]int
}

func TestCorpusGetsTheReferencesAnswers(t *testing.T) {
	t.Parallel()
	if !hasReference() {
		t.Skip("CORACLE_REFERENCE is not set")
	}
	crds := readCorpus(t, "crds")
	both := &comparison{t: t, theirs: ownReference(t, testbed.Reference{}), codes: map[int]int{}}
	_, both.ours = ownServer(t, coracle.Config{})
	random := rand.New(rand.NewPCG(*seed, 0))

	definitions := map[string]gjson.Result{}
	for _, crd := range crds {
		body := string(must(crd.Object.MarshalJSON())(t))
		if len(body) < 100<<10 {
			for range *mistakes / 2 {
				spoiled, what := spoil(random, crd.Object.Object)
				both.compare(crd.String()+" with "+what, "POST", crdsPath+"?dryRun=All", spoiled, "spec")
			}
		}
		both.compare(crd.String(), "POST", crdsPath, body, "spec")
		definitions[gjson.Get(body, "spec.group").Str+"/"+gjson.Get(body, "spec.names.kind").Str] = gjson.Parse(body)
	}
	for _, crd := range definitions {
		both.theirs.awaitServed(crd)
		both.compare("status", "GET", crdsPath+"/"+crd.Get("metadata.name").Str, "",
			`status.[acceptedNames,storedVersions,conditions.#(type=="NamesAccepted"),conditions.#(type=="Established"),conditions.#(type%"*Approval*")]`)
		both.compareSchemas(crd)
	}
	for _, example := range slices.Concat(readCorpus(t, "examples"), readCorpus(t, "examples-literal-braces"), readCorpus(t, "invalid")) {
		of := example.Object.GroupVersionKind()
		if crd, custom := definitions[of.Group+"/"+of.Kind]; custom {
			both.compareObject(random, crd, example)
		}
	}
	t.Logf("requests compared, by code: %v", both.codes)
	if both.codes[201] == 0 || both.codes[422] == 0 {
		t.Error("the comparison saw no success, or no refusal")
	}
}

func (b *comparison) compareSchemas(crd gjson.Result) {
	group := crd.Get("spec.group").Str
	domain := strings.Split(group, ".")
	slices.Reverse(domain)
	for _, version := range crd.Get("spec.versions.#(served==true)#.name").Array() {
		path := "/openapi/v3/apis/" + group + "/" + version.Str
		model := "components.schemas." + gjson.Escape(strings.Join(append(domain, version.Str, crd.Get("spec.names.kind").Str), "."))
		eventually(b.t, "kube-apiserver has "+model, func() bool { return b.theirs.do("GET", path, "").get(model).Exists() })
		b.compare("schema", "GET", path, "", model+".[required,x-kubernetes-group-version-kind,properties.spec,properties.status,properties.metadata]")
	}
}

func (b *comparison) compareObject(random *rand.Rand, crd gjson.Result, example manifest.Document) {
	obj, what := example.Object, example.String()
	obj.SetName(cmp.Or(obj.GetName(), "generated"))
	obj.SetNamespace("")
	obj.SetFinalizers(nil)
	obj.SetOwnerReferences(nil)
	collection := "/apis/" + obj.GetAPIVersion() + "/"
	if crd.Get("spec.scope").Str == "Namespaced" {
		collection += "namespaces/default/"
	}
	collection += crd.Get("spec.names.plural").Str
	path, body := collection+"/"+obj.GetName(), string(must(obj.MarshalJSON())(b.t))
	for range *mistakes / 2 {
		spoiled, mistake := spoil(random, obj.Object)
		b.compare(what+" with "+mistake, "POST", collection+"?dryRun=All", spoiled, "@this")
	}
	if b.compare(what, "POST", collection, body, "@this") != 201 {
		return
	}
	b.compare(what, "GET", path, "", "@this", acceptTable)
	b.compare(what, "PATCH", path+"?fieldManager=applier", body, "@this", applyPatch)
	for range *mistakes / 2 {
		spoiled, mistake := spoil(random, obj.Object)
		b.compare(what+" patched with "+mistake, "PATCH", path+"?dryRun=All", spoiled, "@this", mergePatch)
	}
	b.compare(what, "DELETE", path, "", "@this")
}

// compare reports any difference in the codes, the warnings, the refusals, or the given part of a success.
func (b *comparison) compare(what, method, path, body, part string, headers ...string) int {
	b.t.Helper()
	describe := func(c *client) ([]string, int) {
		got := must(c.try(method, path, body, headers...))(b.t)
		if got.code < 400 {
			got.body = []byte(got.get(part).Raw)
		}
		lines := append(slices.Sorted(slices.Values(got.header.Values("Warning"))), (&normalizer{keepFields: true}).json(withoutLibraryWording(got)))
		return append(readable(lines), fmt.Sprint(got.code)), got.code
	}
	ours, code := describe(b.ours)
	theirs, _ := describe(b.theirs)
	b.codes[code]++
	if !slices.Equal(ours, theirs) {
		b.t.Errorf("%s: %s %s (seed %d; -reference +coracle):\n%.3000s", what, method, path, *seed, gocmp.Diff(theirs, ours))
	}
	return code
}

// withoutLibraryWording takes out what the libraries of 1.34 and 1.37 word differently. docs/compatibility.md lists it.
func withoutLibraryWording(got answer) []byte {
	if got.code < 400 {
		return got.body
	}
	body := got.body
	for _, wording := range libraryWording {
		body = wording.ReplaceAll(body, []byte("$1"))
	}
	return bytes.ReplaceAll(body, []byte(",]"), []byte("]"))
}

var libraryWording = []*regexp.Regexp{
	// The Go path of a field that cannot be decoded.
	regexp.MustCompile(`(Go struct field) \S+`),
	// The second cause for a number that is no integer, and the name of the integer's type.
	regexp.MustCompile(`(){"reason":"FieldValueInvalid","message":"[^{}]*Checked value must be of type[^{}]*},?`),
	regexp.MustCompile(`(must be of type int)(?:eger|32|64): \\"\w*\\"`),
	// The value that a cause quotes.
	regexp.MustCompile(`("message":"Invalid value: )(?:\\"(?:[^\\]|\\[^"\\]|\\\\(?:\\.|[^\\]))*\\": |-?[\d.e+]+: |true: |false: |null: )?`),
}

// spoil returns an object as JSON with one mistake, below its metadata, and says what that is.
func spoil(random *rand.Rand, object map[string]any) (string, string) {
	type place struct {
		path string
		set  func(any)
		now  any
	}
	var places []place
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			places = append(places, place{path + ".unheardOf", func(v any) { value["unheardOf"] = v }, nil})
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if path != "" || !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, key) {
					places = append(places, place{path + "." + key, func(v any) { value[key] = v }, value[key]})
					walk(path+"."+key, value[key])
				}
			}
		case []any:
			for i := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), value[i])
			}
		}
	}
	spoiled := runtime.DeepCopyJSON(object)
	walk("", spoiled)
	chosen := places[random.IntN(len(places))]
	values := []any{nil, "", "Not Valid!", strings.Repeat("x", 300), -1, 0, 70000, 1.5, true, []any{}, map[string]any{}}
	if list, isList := chosen.now.([]any); isList && random.IntN(2) == 0 {
		values = []any{slices.Concat(list, list), slices.Repeat(list, 70)}
	}
	value := values[random.IntN(len(values))]
	chosen.set(value)
	data, _ := json.Marshal(spoiled)
	return string(data), fmt.Sprintf("%s = %.30v", chosen.path, fmt.Sprintf("%#v", value))
}
