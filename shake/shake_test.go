package shake_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/internal/testbed/copier"
	"github.com/coracle/coracle/shake"
)

// copying returns a shake of a copier that only kills it after its first write.
func copying(c copier.Copier) shake.Config {
	return shake.Config{
		Operator: func(ctx context.Context, env shake.Environment) error { return c.Run(ctx, env.Config) },
		Steps:    "testdata/samples", Faults: []shake.FaultKind{shake.Kill}, MaxFaults: 1, Patience: 4 * time.Second,
	}
}

func run(t *testing.T, config shake.Config) *shake.Report {
	t.Helper()
	report, err := shake.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(report)
	return report
}

func onlyFinding(t *testing.T, report *shake.Report) shake.Finding {
	t.Helper()
	if len(report.Findings) != 1 {
		t.Fatalf("want one finding, got %d", len(report.Findings))
	}
	return report.Findings[0]
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestWhatVariesByItselfIsNoFinding(t *testing.T) {
	t.Parallel()
	config := copying(copier.Copier{Edit: func(copied *corev1.ConfigMap) {
		copied.Data = map[string]string{
			"password": rand.Text(), "made": time.Now().Format(time.RFC3339), "source": string(copied.OwnerReferences[0].UID),
		}
		copied.Labels = map[string]string{"key-" + rand.Text(): "set"}
	}})
	config.Faults, config.MaxFaults, config.Patience = nil, 3, 12*time.Second
	report := shake.Test(t, config)
	if want := []string{"the start", "notes.yaml", "delete the samples", "create the samples again"}; !slices.Equal(report.Steps, want) {
		t.Errorf("the steps are %q", report.Steps)
	}
	// Three kinds of fault apply to each of four creates. A race with the garbage collector can add creates.
	if report.Tried != 3 || report.Possible < 12 {
		t.Errorf("tried %d of %d faults", report.Tried, report.Possible)
	}
}

func TestFaultsWithOneCauseAreOneFinding(t *testing.T) {
	t.Parallel()
	config := copying(copier.Copier{Hasty: true})
	config.Faults, config.MaxFaults = []shake.FaultKind{shake.Kill, shake.LoseAnswer}, 2
	finding := onlyFinding(t, run(t, config))
	if len(finding.Also) != 1 {
		t.Errorf("the finding's other faults are %v", finding.Also)
	}
	at := slices.IndexFunc(finding.Writes, func(w shake.Write) bool { return w.Disturbed })
	if at < 0 || finding.Writes[at].Object != "default/notes-first" {
		t.Errorf("the writes do not mark the fault: %+v", finding.Writes)
	}
}

func TestAnIgnoredDifferenceIsNoFinding(t *testing.T) {
	t.Parallel()
	config := copying(copier.Copier{Hasty: true})
	config.Ignore = []string{"configmaps/*-second"}
	shake.Test(t, config)
}

// whenHalfDone returns a hasty copier that misbehaves whenever a pass leaves it with only the first copy.
func whenHalfDone(misbehave func(context.Context, corev1client.ConfigMapInterface) error) copier.Copier {
	return copier.Copier{Hasty: true, AfterPass: func(ctx context.Context, configMaps corev1client.ConfigMapInterface) error {
		all, err := configMaps.List(ctx, metav1.ListOptions{})
		has := func(name string) bool {
			return slices.ContainsFunc(all.Items, func(c corev1.ConfigMap) bool { return c.Name == name })
		}
		if err == nil && has("notes") && has("notes-first") && !has("notes-second") {
			return misbehave(ctx, configMaps)
		}
		return nil
	}}
}

func TestAnOperatorThatKeepsCrashingIsAFinding(t *testing.T) {
	t.Parallel()
	crash := func(context.Context, corev1client.ConfigMapInterface) error { panic("no second copy") }
	finding := onlyFinding(t, run(t, copying(whenHalfDone(crash))))
	if finding.Symptom != shake.Crashes || finding.Fault.Kind != shake.Kill || !strings.Contains(finding.Log, "no second copy") {
		t.Errorf("got %+v", finding)
	}
}

func TestAnOperatorThatNeverSettlesIsAFinding(t *testing.T) {
	t.Parallel()
	churn := func(ctx context.Context, configMaps corev1client.ConfigMapInterface) (err error) {
		for count := 0; err == nil; count++ {
			patch := fmt.Appendf(nil, `{"data": {"count": "%d"}}`, count)
			_, err = configMaps.Patch(ctx, "notes-first", types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	}
	if finding := onlyFinding(t, run(t, copying(whenHalfDone(churn)))); finding.Symptom != shake.Restless {
		t.Errorf("got %+v", finding)
	}
}

func TestAnOperatorThatFailsUndisturbedIsAFinding(t *testing.T) {
	t.Parallel()
	report := run(t, copying(copier.Copier{AfterPass: func(context.Context, corev1client.ConfigMapInterface) error {
		return errors.New("the licence has run out")
	}}))
	if finding := onlyFinding(t, report); finding.Fault.ID != "" || !strings.Contains(finding.Summary, "licence") || report.Tried != 0 {
		t.Errorf("got %+v", finding)
	}
}

func TestAnOperatorWithoutRightsIsAnError(t *testing.T) {
	t.Parallel()
	config := copying(copier.Copier{})
	config.User, config.Patience = "nobody", time.Second
	report, err := shake.Run(t.Context(), config)
	if err == nil || !strings.Contains(err.Error(), "changed nothing") || !strings.Contains(report.String(), "forbidden to list configmaps") {
		t.Errorf("got %v, with the report %v", err, report)
	}
}

func TestCopiesThatClashTakeTurns(t *testing.T) {
	t.Parallel()
	config := copying(copier.Copier{})
	operator := config.Operator
	var port atomic.Bool
	config.Parallel, config.Patience = 4, 8*time.Second
	config.Operator = func(ctx context.Context, env shake.Environment) error {
		if port.Swap(true) {
			return errors.New("address already in use")
		}
		defer port.Store(false)
		return operator(ctx, env)
	}
	if report := shake.Test(t, config); report.Parallel != 1 || !strings.Contains(report.String(), "took turns") {
		t.Errorf("got %d parallel runs", report.Parallel)
	}
}

func TestAShakeThatTriedNothingFailsItsTest(t *testing.T) {
	t.Parallel()
	config := copying(copier.Copier{})
	config.Budget = time.Nanosecond
	err := testbed.AsTest(func(t testing.TB) { shake.Test(t, config) })
	if err == nil || !strings.Contains(err.Error(), "no fault was tried, as the time budget ran out") {
		t.Errorf("got %v", err)
	}
}

func TestStepsAreReadInOrderHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	const notes = "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: notes}  \r\n"
	inUTF16 := "\xff\xfe" + strings.Join(strings.Split(notes, ""), "\x00") + "\x00"
	dir := writeFiles(t, map[string]string{"10.Delete.YAML": notes, "2.yml": "\ufeff" + notes, "9.yaml": inUTF16, "notes.txt": ""})
	// The steps are read before the operator turns out to be missing.
	report, err := shake.Run(t.Context(), shake.Config{Operator: shake.Command("testdata/absent"), Steps: dir})
	if report == nil {
		t.Fatal(err)
	}
	if want := []string{"the start", "2.yml", "9.yaml", "10.Delete.YAML"}; !slices.Equal(report.Steps, want) {
		t.Errorf("the steps are %q", report.Steps)
	}
	if !strings.Contains(report.String(), "notes.txt, which is not a manifest") {
		t.Errorf("the notes are %q", report.Notes)
	}
}

func TestWithoutStepsTheSamplesComeFromTheManifests(t *testing.T) {
	t.Parallel()
	report, err := shake.Run(t.Context(), shake.Config{Operator: shake.Command("testdata/absent"), Apply: []string{"../examples/quickstart"}})
	if want := []string{"the start", "create the samples", "delete the samples", "create the samples again"}; report == nil || !slices.Equal(report.Steps, want) {
		t.Errorf("got %v, and %v", report, err)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	t.Parallel()
	const notes = "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}"
	steps := func(files map[string]string) func(*shake.Config) {
		return func(c *shake.Config) { c.Steps = writeFiles(t, files) }
	}
	for want, change := range map[string]func(*shake.Config){
		"needs an operator":        func(c *shake.Config) { c.Operator = nil },
		`no kind of fault "flood"`: func(c *shake.Config) { c.Faults = []shake.FaultKind{"flood"} },
		"cannot be negative":       func(c *shake.Config) { c.Parallel = -1 },
		"at least the quiet time":  func(c *shake.Config) { c.Quiet = time.Hour },
		"can be at most 24h":       func(c *shake.Config) { c.Patience = math.MaxInt64 },
		"the quiet time half":      func(c *shake.Config) { c.Quiet, c.Patience = math.MaxInt64, 0 },
		"takes no folder":          func(c *shake.Config) { c.Server = coracle.Config{DataDir: t.TempDir()} },
		`but not "pods"`:           func(c *shake.Config) { c.Server.SimulateWithout = []string{"pods"} },
		"cannot ignore":            func(c *shake.Config) { c.Ignore = []string{"configmaps/default/notes"} },
		"nothing to do":            func(c *shake.Config) { c.Steps = "" },
		"cannot read the steps":    func(c *shake.Config) { c.Steps = "testdata/absent" },
		"cannot run the operator":  func(c *shake.Config) { c.Operator = shake.Command("testdata/absent") },
		"no manifests":             steps(map[string]string{"README": "Steps"}),
		"holds no objects":         steps(map[string]string{"1.yaml": notes, "2.yaml": ""}),
		"broken.yaml":              steps(map[string]string{"broken.yaml": "a: [b"}),
		"no such object to delete": steps(map[string]string{"1.delete.yaml": notes}),
	} {
		config := copying(copier.Copier{})
		change(&config)
		if _, err := shake.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
