package coracle_test

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
)

// fastPaths names, for each path, a function of its own and the library's function that it stands in for.
// Either is empty if it allocates nothing, or if the server calls it for other reasons too.
var fastPaths = map[string]struct{ own, library string }{
	"decoding a custom object": {own: "plainjson.Decode"},
	"encoding a custom object": {own: "plainjson.Append"},
	"decoding a struct":        {own: "plainjson.(*Type).Decode"},
	"encoding a struct":        {own: "plainjson.(*Type).Encode"},
	"strategic merge patch":    {own: "plainjson.(*Type).DecodeNamed"},
	"YAML":                     {own: "plainyaml.Decode", library: "yaml.YAMLToJSONStrict"},
	"pruning":                  {library: "defaulting.PruneNonNullableNullsWithoutDefaults"},
	"lists with keys":          {library: "listtype.ValidateListSetsAndMaps"},
	"labels":                   {library: "content.IsLabelKey"},
	"a patch of a part":        {own: "plainjson.(*Type).EncodeNamed"},
	"CEL rules":                {own: "custom.(*ruleScreen).holds", library: "cel.(*Validator).validateExpressions"},
	"merge patch":              {own: "plainjson.Merge"},
	"metadata":                 {library: "objectmeta.GetObjectMetaWithOptions"},
	"OpenAPI validation":       {library: "custom.(*cappedValidator).Validate"},
	"the row of a Table":       {own: "httpapi.rowTemplate", library: "httpapi.(*presenter).marshalRow"},
	"managedFields":            {library: "internal.(*FieldManager).Apply"},
}

// The paths give the libraries' answers, so only the stacks of the allocations can tell which of the two has run.
func TestTheSwitchReachesEveryFastPath(t *testing.T) {
	for _, disabled := range []bool{false, true} {
		server, err := coracle.Start(t.Context(), coracle.Config{Apply: []string{"examples/quickstart"}, DisableFastPaths: disabled})
		if err != nil {
			t.Fatal(err)
		}
		// The first round compiles the kinds, and the server's own first writes can fall into later ones.
		const rounds = 30
		var faults []string
		for round := range rounds {
			work := func() { writeInEachWay(t, server.RESTConfig(), fmt.Sprint("round-", round)) }
			if round == 0 {
				work()
			} else if faults = misrouted(allocatorsDuring(work), disabled); len(faults) == 0 {
				break
			}
		}
		if err := server.Close(); err != nil {
			t.Fatal(err)
		}
		for _, fault := range faults {
			t.Errorf("DisableFastPaths is %t: %s", disabled, fault)
		}
	}
}

// misrouted lists the functions that have run and should not have, or the reverse.
func misrouted(ran map[string]bool, disabled bool) (faults []string) {
	for name, path := range fastPaths {
		if path.own != "" && ran[path.own] == disabled {
			faults = append(faults, fmt.Sprintf("%s: %s ran: %t", name, path.own, ran[path.own]))
		}
		if path.library != "" && ran[path.library] != disabled {
			faults = append(faults, fmt.Sprintf("%s: %s ran: %t", name, path.library, ran[path.library]))
		}
	}
	return faults
}

func writeInEachWay(t *testing.T, config *rest.Config, name string) {
	const boats = "/apis/example.coracle.dev/v1/namespaces/default/boats"
	const configMaps = "/api/v1/namespaces/default/configmaps"
	const boat = `{"apiVersion":"example.coracle.dev/v1","kind":"Boat","metadata":{"name":"NAME"},"spec":{"seats":2}}`
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	for _, write := range []struct{ method, path, mediaType, body string }{
		{"POST", configMaps, "application/json", `{"metadata":{"name":"NAME"}}`},
		{"PATCH", configMaps + "/NAME", "application/strategic-merge-patch+json", `{"data":{"a":"b"}}`},
		{"PUT", configMaps + "/NAME", "application/yaml", "metadata:\n  name: NAME\n"},
		{"POST", boats, "application/json", boat},
		{"GET", boats + "/NAME", "application/json;as=Table;g=meta.k8s.io;v=v1", ""},
		{"GET", boats + "/NAME", "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1", ""},
		{"PATCH", boats + "/NAME", "application/merge-patch+json", `{"metadata":{"labels":{"a":"b"}}}`},
		{"PATCH", boats + "/NAME-applied?fieldManager=m", "application/apply-patch+yaml", strings.Replace(boat, "NAME", "NAME-applied", 1)},
	} {
		named := strings.NewReplacer("NAME", name).Replace
		request, err := http.NewRequestWithContext(t.Context(), write.method, config.Host+named(write.path), strings.NewReader(named(write.body)))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Content-Type", write.mediaType)
		if write.method == http.MethodGet {
			request.Header.Set("Accept", write.mediaType)
		}
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || response.StatusCode >= http.StatusBadRequest {
			t.Fatalf("%s %s: %s, %v", write.method, write.path, answer, err)
		}
	}
}

// allocatorsDuring returns the functions, such as "json.Marshal", that were on the stack of an allocation during work.
func allocatorsDuring(work func()) map[string]bool {
	before := allocationsByStack()
	usualRate := runtime.MemProfileRate
	runtime.MemProfileRate = 1
	work()
	runtime.MemProfileRate = usualRate
	ran := map[string]bool{}
	for stack, count := range allocationsByStack() {
		if count == before[stack] {
			continue
		}
		frames := runtime.CallersFrames((&runtime.MemProfileRecord{Stack0: stack}).Stack())
		for more := true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			ran[frame.Function[strings.LastIndexByte(frame.Function, '/')+1:]] = true
		}
	}
	return ran
}

func allocationsByStack() map[[32]uintptr]int64 {
	// The profile lags up to two collections behind.
	runtime.GC()
	runtime.GC()
	var records []runtime.MemProfileRecord
	count, complete := runtime.MemProfile(nil, true)
	for !complete {
		records = make([]runtime.MemProfileRecord, 2*count)
		count, complete = runtime.MemProfile(records, true)
	}
	counts := map[[32]uintptr]int64{}
	for _, record := range records[:count] {
		counts[record.Stack0] += record.AllocObjects
	}
	return counts
}
