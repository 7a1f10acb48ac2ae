package console

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle"
)

func TestRequestsShowDenialsConflictsAndHotLoopsByUser(t *testing.T) {
	c := start(t, coracle.Config{})
	stranger, operator, ann := c.user("stranger"), c.colleague("operator"), c.colleague("ann")
	p := c.open("requests")
	p.sees("[data-state=empty]", "No request yet")

	if _, err := stranger.tryKubectl("", "get", "secrets"); err == nil {
		t.Fatal("a stranger has listed Secrets")
	}
	operator.config.QPS = -1
	fleet := must(dynamic.NewForConfig(operator.config))(t).
		Resource(schema.GroupVersionResource{Group: "example.coracle.dev", Version: "v1", Resource: "boats"}).Namespace("default")
	read := must(fleet.Get(t.Context(), "teifi", metav1.GetOptions{}))(t)
	for range 300 {
		must(fleet.Update(t.Context(), read, metav1.UpdateOptions{}))(t)
	}
	ann.kubectl("label", "boat", "teifi", "river=teifi")
	if _, err := fleet.Update(t.Context(), read, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Fatalf("a stale update got %v", err)
	}

	p.sees(".requests li", "409", "operator", "ann (kubectl-label) wrote first")
	p.sees(".requests li", "hot loop", "changed nothing")
	p.sees(`[aria-label="Changed nothing, operator: 300"]`)
	p.await(`return find(".requests li", ["changed nothing"]).length < 100`)
	p.shoot("requests")
	p.press(`[aria-label="Denied, everyone: 1"]`)
	p.loses(".requests li", "operator")
	p.sees(".requests li", "403", "stranger", "No rule allows list on secrets in default")
	p.await(`return location.hash.includes("only=denied")`)
}
