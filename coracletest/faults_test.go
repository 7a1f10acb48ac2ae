package coracletest_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/testbed"
)

// notes is a client of the ConfigMaps in a namespace of their own.
type notes struct {
	corev1client.ConfigMapInterface
	t *testing.T
}

func notesOf(t *testing.T, config *rest.Config, format string) notes {
	config.ContentType = format
	return notes{corev1client.NewForConfigOrDie(config).ConfigMaps("kube-public"), t}
}

func (n notes) create(name string) error {
	_, err := n.Create(n.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (n notes) expectNames(options metav1.ListOptions, want ...string) {
	n.t.Helper()
	list, err := n.List(n.t.Context(), options)
	expect(n.t, err, nil)
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	if !slices.Equal(names, want) {
		n.t.Errorf("want %v, got %v", want, names)
	}
}

// expect fails the test unless an error is of a sort, or without one is nil.
func expect(t *testing.T, err error, is func(error) bool) {
	t.Helper()
	if (is == nil && err != nil) || (is != nil && !is(err)) {
		t.Fatalf("got the error %v", err)
	}
}

// withFaults runs a test in JSON and in protobuf, with a client that meets faults and with one that does not.
func withFaults(t *testing.T, test func(t *testing.T, faults *coracletest.Faults, shaken, direct notes)) {
	for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		t.Run(format, func(t *testing.T) {
			server := coracletest.Start(t)
			faults := server.Faults(server.RESTConfig())
			test(t, faults, notesOf(t, faults.RESTConfig(), format), notesOf(t, server.RESTConfig(), format))
		})
	}
}

func TestAWriteFailsOnceAndOnlyThroughTheFaults(t *testing.T) {
	withFaults(t, func(t *testing.T, faults *coracletest.Faults, shaken, direct notes) {
		happened := faults.FailWrite(coracletest.Write{Verb: "create", Resource: "configmaps", Skip: 1})
		expect(t, shaken.create("a"), nil)
		expect(t, direct.create("b"), nil)
		expect(t, shaken.create("c"), apierrors.IsInternalError)
		<-happened
		expect(t, shaken.create("d"), nil)
		direct.expectNames(metav1.ListOptions{}, "a", "b", "d")
	})
}

func TestALostAnswerKeepsItsWrite(t *testing.T) {
	withFaults(t, func(t *testing.T, faults *coracletest.Faults, shaken, _ notes) {
		faults.LoseAnswer(coracletest.Write{Name: "b"})
		expect(t, shaken.create("a"), nil)
		expect(t, shaken.create("b"), apierrors.IsTimeout)
		expect(t, shaken.create("b"), apierrors.IsAlreadyExists)
	})
}

func TestAConflictIsWithARealWrite(t *testing.T) {
	withFaults(t, func(t *testing.T, faults *coracletest.Faults, shaken, _ notes) {
		faults.Conflict(coracletest.Write{})
		expect(t, shaken.create("a"), nil)
		for _, want := range []func(error) bool{apierrors.IsConflict, nil} {
			note, err := shaken.Get(t.Context(), "a", metav1.GetOptions{})
			expect(t, err, nil)
			note.Data = map[string]string{"text": "Hello"}
			_, err = shaken.Update(t.Context(), note, metav1.UpdateOptions{})
			expect(t, err, want)
		}
	})
}

func TestACrashCutsOffTheClient(t *testing.T) {
	withFaults(t, func(t *testing.T, faults *coracletest.Faults, shaken, _ notes) {
		faults.CrashAfter(coracletest.Write{})
		expect(t, shaken.create("a"), apierrors.IsServiceUnavailable)
		expect(t, shaken.create("b"), apierrors.IsServiceUnavailable)
		notesOf(t, faults.RESTConfig(), runtime.ContentTypeJSON).expectNames(metav1.ListOptions{}, "a")
	})
}

func TestHeldEventsAreReleasedOrExpire(t *testing.T) {
	withFaults(t, func(t *testing.T, faults *coracletest.Faults, shaken, direct notes) {
		watcher, err := shaken.Watch(t.Context(), metav1.ListOptions{})
		expect(t, err, nil)
		defer watcher.Stop()
		holdCreate := func(name string) *coracletest.Hold {
			hold := faults.HoldEvents("configmaps")
			expect(t, direct.create(name), nil)
			happened := func(context.Context) (bool, error) { return hold.Happened(), nil }
			expect(t, wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, happened), nil)
			return hold
		}
		holdCreate("a").Release()
		if event := <-watcher.ResultChan(); event.Type != watch.Added {
			t.Fatalf("got %v", event)
		}
		holdCreate("b").Expire()
		expect(t, apierrors.FromObject((<-watcher.ResultChan()).Object), apierrors.IsResourceExpired)
	})
}

func TestOnlyAListThatAcceptsAnyRevisionSeesThePast(t *testing.T) {
	withFaults(t, func(t *testing.T, faults *coracletest.Faults, shaken, direct notes) {
		expect(t, direct.create("a"), nil)
		past := faults.Revision()
		expect(t, direct.create("b"), nil)
		hold, anyRevision := faults.ServePast(past), metav1.ListOptions{ResourceVersion: "0"}
		shaken.expectNames(anyRevision, "a")
		shaken.expectNames(metav1.ListOptions{}, "a", "b")
		direct.expectNames(anyRevision, "a", "b")
		hold.Release()
		shaken.expectNames(anyRevision, "a", "b")
	})
}

func TestFaultsGiveNoFurtherRights(t *testing.T) {
	server := coracletest.Start(t)
	restricted := server.Faults(server.User("ann")).RESTConfig()
	expect(t, notesOf(t, restricted, runtime.ContentTypeJSON).create("a"), apierrors.IsForbidden)
	anonymous := rest.AnonymousClientConfig(server.Faults(server.RESTConfig()).RESTConfig())
	expect(t, notesOf(t, anonymous, runtime.ContentTypeJSON).create("a"), func(err error) bool {
		return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err)
	})
}

func TestAFaultThatNeverHappenedFailsItsTest(t *testing.T) {
	err := testbed.AsTest(func(t testing.TB) {
		server := coracletest.Start(t)
		faults := server.Faults(server.RESTConfig())
		faults.FailWrite(coracletest.Write{Resource: "secrets"})
		faults.HoldEvents("secrets")
	})
	expect(t, err, func(err error) bool {
		return err != nil && strings.Contains(err.Error(), "never happened") && strings.Contains(err.Error(), "no event of secrets")
	})
}
