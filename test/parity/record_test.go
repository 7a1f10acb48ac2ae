package parity

import (
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var recordings = flag.String("recordings", "", "keep kube-apiserver's answers in this `folder`, and use them while a file is unchanged")

// recording is the requests of a file, and kube-apiserver's answers to them.
type recording struct {
	Requests []request
	Answers  []answer
}

// recordingOf asks kube-apiserver, unless its answers have been kept.
func recordingOf(t *testing.T, f file) (kept recording) {
	if *recordings == "" {
		return record(t, f)
	}
	sum := sha256.New()
	sum.Write(f.text)
	for _, source := range []string{"answer_test.go", "mistakes_test.go", "record_test.go"} {
		sum.Write(must(os.ReadFile(source))(t))
	}
	path := filepath.Join(*recordings, fmt.Sprintf("%s-%.8x", f.name, sum.Sum(nil)))
	in, err := os.Open(path)
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
		check(t, errors.Join(gob.NewDecoder(in).Decode(&kept), in.Close()))
		return kept
	}
	kept = record(t, f)
	check(t, os.MkdirAll(*recordings, 0o755))
	out := must(os.CreateTemp(*recordings, "draft"))(t)
	check(t, errors.Join(gob.NewEncoder(out).Encode(kept), out.Close()))
	check(t, os.Rename(out.Name(), path))
	return kept
}

// recorder takes a file's objects through their steps on kube-apiserver.
type recorder struct {
	recording
	*runningReference
	t         *testing.T
	namespace string
	// stored has the paths of the objects to delete at the end, as some would affect later files.
	stored []string
}

func record(t *testing.T, f file) recording {
	flags := slices.Concat(f.directives["flags"], f.directives["reference-flags"])
	r := &recorder{runningReference: reference(t, flags), t: t, namespace: f.namespace()}
	r.accepted(request{
		What: "the namespace", Method: http.MethodPost, Path: "/api/v1/namespaces",
		Body: fmt.Sprintf(`{"metadata":{"name":%q}}`, r.namespace),
	})
	for _, each := range f.fixtures {
		r.fixture(each)
	}
	for _, path := range slices.Backward(r.stored) {
		r.send(t, request{Method: http.MethodDelete, Path: path + "?gracePeriodSeconds=0"})
	}
	if t.Failed() {
		t.FailNow()
	}
	return r.recording
}

func (r *recorder) ask(requests ...request) {
	r.Requests = append(r.Requests, requests...)
	r.Answers = append(r.Answers, r.send(r.t, requests...)...)
}

// accepted sends a request that kube-apiserver has to accept, or the mistakes in its object would prove nothing.
func (r *recorder) accepted(sound request) bool {
	r.ask(sound)
	got := r.Answers[len(r.Answers)-1]
	if got.Code >= 300 {
		r.t.Errorf("kube-apiserver refuses %s:\n  %s", sound.What, strings.Join(got.Messages, "\n  "))
	}
	return got.Code < 300
}

// write is one way to send an object.
type write struct {
	what, method, path string
	object             object
}

func (w write) request() request {
	return request{What: w.what, Method: w.method, Path: w.path, Body: encode(w.object)}
}

func (w write) dry() request {
	w.path += dryRun
	return w.request()
}

// tryMistakes sends an object as a dry run, and then each mistake in it.
func (r *recorder) tryMistakes(w write, only []string, few bool) bool {
	if !r.accepted(w.dry()) {
		return false
	}
	var requests []request
	for _, m := range mistakesIn(w.object, r.api.shapeOf(r.t, w.object), only, few) {
		requests = append(requests, request{What: w.what + ": " + m.what, Method: w.method, Path: w.path + dryRun, Body: m.body})
	}
	r.ask(requests...)
	return true
}

func (r *recorder) fixture(f fixture) {
	name, only := fmt.Sprint(f.object["kind"], " ", f.name()), f.directives["only"]
	res, served := r.api.resources[typeOf(f.object)]
	first := write{"create " + name, http.MethodPost, res.collection(r.namespace), f.object}
	if to := f.directives["send"]; len(to) == 2 {
		first = write{fmt.Sprint(to[0], " ", filepath.Base(to[1]), " ", name), to[0], strings.ReplaceAll(to[1], "$NS", r.namespace), f.object}
	} else if !served {
		r.t.Fatalf("kube-apiserver cannot create %s", name)
	}
	// A create's status is tried whole, and not field by field.
	status := f.object["status"]
	separateStatus := res.hasStatus && status != nil && !f.directives.has("send")
	switch {
	case f.directives.has("as-is"):
		r.ask(first.dry())
		return
	case f.directives.has("setup"):
	case separateStatus:
		r.ask(first.dry())
		first.object = without(f.object, "status")
		fallthrough
	default:
		if !r.tryMistakes(first, only, false) || f.directives.has("create-only") || f.directives.has("send") {
			return
		}
	}
	if dialsOut(f.object) {
		r.t.Fatalf("%s would make kube-apiserver dial out; use $WEBHOOK, or create-only", name)
	}
	if !r.accepted(first.request()) || f.directives.has("send") {
		return
	}
	path := first.path + "/" + f.name()
	r.stored = append(r.stored, path)
	r.ask(request{What: "table of new " + name, Method: http.MethodGet, Path: path, Table: true})
	if separateStatus && !r.writeStatus(f, name, path) {
		return
	}
	if !f.directives.has("setup") {
		r.update(f, name, path, separateStatus)
	}
}

func (r *recorder) writeStatus(f fixture, name, path string) bool {
	w := write{"status of " + name, http.MethodPut, path + "/status", r.current()}
	w.object["status"] = f.object["status"]
	inStatus := within(f.directives["only"], "status")
	if f.directives.has("setup") || len(inStatus) == 0 {
		return r.accepted(w.request())
	}
	if !r.tryMistakes(w, inStatus, false) || !r.accepted(w.request()) {
		return false
	}
	w.what, w.object = "later status of "+name, r.current()
	if f.directives["only"] == nil {
		inStatus = append(inStatus, "metadata")
		r.ask(write{w.what + ": spec dropped", w.method, w.path, without(w.object, "spec")}.dry())
	}
	return r.tryMistakes(w, inStatus, true)
}

func (r *recorder) update(f fixture, name, path string, separateStatus bool) {
	w := write{"update " + name, http.MethodPut, path, r.current()}
	if separateStatus {
		w.object = without(w.object, "status")
	}
	r.tryMistakes(w, f.directives["only"], true)
	r.ask(request{What: "table of " + name, Method: http.MethodGet, Path: path, Table: true},
		request{What: "delete " + name, Method: http.MethodDelete, Path: path + dryRun})
}

// current returns the last object that was written, in a form that either server takes.
func (r *recorder) current() object {
	obj := decode([]byte(strings.ReplaceAll(encode(r.last), textAt(r.last, "metadata", "uid"), "$UID")))
	metadata := obj["metadata"].(object)
	delete(metadata, "managedFields")
	delete(metadata, "creationTimestamp")
	metadata["resourceVersion"] = "$RV"
	return obj
}

func without(obj object, name string) object {
	rest := maps.Clone(obj)
	delete(rest, name)
	return rest
}

// within returns those of the paths that are at or below an ancestor. No paths stand for all.
func within(paths []string, ancestor string) []string {
	if paths == nil {
		return []string{ancestor}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isBelow(path, ancestor) })
}
