package proxy

import (
	"net/http"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (x *exchange) read() {
	stale := x.turnToPast()
	x.forward(func(response *http.Response) error {
		if stale != nil && response.StatusCode == http.StatusOK {
			stale.took.Store(true)
		}
		x.note(response.StatusCode)
		return nil
	})
}

// turnToPast makes a list that accepts any revision ask for the one in the past, if such a view is being served.
func (x *exchange) turnToPast() *Hold {
	query := x.in.URL.Query()
	if x.request.verb != "list" || query.Get("resourceVersion") != "0" || query.Has("continue") {
		return nil
	}
	x.proxy.mu.Lock()
	defer x.proxy.mu.Unlock()
	h := x.proxy.pastHold()
	if h == nil || (len(h.only) > 0 && !slices.Contains(h.only, x.request.resource())) {
		return nil
	}
	if !slices.Contains(h.resources, x.request.resource()) {
		h.resources = append(h.resources, x.request.resource())
	}
	query.Set("resourceVersion", strconv.FormatInt(h.past, 10))
	query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	// A watch cache serves such a list whole.
	query.Del("limit")
	x.in.URL.RawQuery = query.Encode()
	return h
}

// note records a request that has changed nothing.
func (x *exchange) note(code int) {
	x.proxy.mu.Lock()
	defer x.proxy.mu.Unlock()
	x.proxy.record.note(x.request, x.in.URL.Query().Get("labelSelector"), code)
}
