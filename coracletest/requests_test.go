package coracletest_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle/coracletest"
)

// endedTest stands for a test with a given outcome, and keeps what is printed to it.
type endedTest struct {
	testing.TB
	failed bool
	output bytes.Buffer
}

func (e *endedTest) Failed() bool      { return e.failed }
func (e *endedTest) Output() io.Writer { return &e.output }

func TestOnlyAFailedTestPrintsTheRefusedRequests(t *testing.T) {
	for name, failed := range map[string]bool{"failed": true, "passed": false} {
		test := &endedTest{failed: failed}
		t.Run(name, func(t *testing.T) {
			test.TB = t
			server := coracletest.Start(test)
			client, err := dynamic.NewForConfig(server.User("bob"))
			if err != nil {
				t.Fatal(err)
			}
			_, err = client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).List(t.Context(), metav1.ListOptions{})
			requests := server.Requests()
			if err == nil || len(requests) != 1 || requests[0].User != "bob" || requests[0].Missing.Resource != "pods" {
				t.Errorf("the list ended with %v, and the requests are %v", err, requests)
			}
			// Retries must not push the first refusal out.
			for range 25 {
				_ = client.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).Delete(t.Context(), "a", metav1.DeleteOptions{})
			}
		})
		const want = `missing rule in a ClusterRole: {apiGroups: [""], resources: ["pods"], verbs: ["list"]}`
		if strings.Contains(test.output.String(), want) != failed {
			t.Errorf("a test that %s has printed %q", name, &test.output)
		}
	}
}
