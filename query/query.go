// Package query filters, sorts, counts and watches objects on a Coracle server, by any of their fields.
//
// A [Query] has a CEL expression over the variable object, and a path to sort by. [List] returns one page of the
// result, and [All] every object, as Go values of the caller's type. The server uses an index where the CRD has
// declared one, and otherwise scans; the result is the same.
//
// To query the past, give [New] the configuration from history.ConfigAt.
package query

import (
	"net/url"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Query selects objects of one resource, and orders them. Only Resource is required.
type Query struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces, and for a cluster-scoped resource.
	Namespace string
	// Where is a CEL expression such as object.spec.size > 3. An object matches if it gives true. One on which
	// it fails, as it does for a missing field, does not match.
	Where string
	// LabelSelector and FieldSelector are those of a list.
	LabelSelector, FieldSelector string
	// SortBy is the path of a field, such as .spec.size. Ties, and all objects if it is empty, are in the order of a list.
	SortBy string
	// Reverse turns the whole order round, ties included.
	Reverse bool
	// Limit is the most objects in a page. The server also ends a page at 16 MB.
	Limit int64
	// Continue is that of the previous page. All pages show the revision of the first.
	Continue string
}

// parameters returns the query as a URL has it.
func (q Query) parameters() url.Values {
	values := url.Values{}
	for name, value := range map[string]string{
		"where": q.Where, "labelSelector": q.LabelSelector, "fieldSelector": q.FieldSelector,
		"sortBy": q.SortBy, "continue": q.Continue,
	} {
		if value != "" {
			values.Set(name, value)
		}
	}
	if q.Reverse {
		values.Set("reverse", "true")
	}
	if q.Limit != 0 {
		values.Set("limit", strconv.FormatInt(q.Limit, 10))
	}
	return values
}

// Page is a run of a query's objects. Its Continue is set just if more objects match.
type Page[T any] struct {
	metav1.ListMeta `json:"metadata"`
	Items           []T   `json:"items"`
	Plan            *Plan `json:"plan,omitempty"`
}

// TablePage is a run of a query's objects with the columns that kubectl prints. Each row has its object's metadata.
type TablePage struct {
	metav1.Table `json:",inline"`
	Plan         *Plan `json:"plan,omitempty"`
}

// Count is the number of objects that match a query, at one revision.
type Count struct {
	Count           int64  `json:"count"`
	ResourceVersion string `json:"resourceVersion"`
	Plan            *Plan  `json:"plan,omitempty"`
}

// Plan tells how the server has answered one request.
type Plan struct {
	Method Method `json:"method"`
	// Index is the field whose index was used.
	Index string `json:"index,omitempty"`
	// Reason is why a scan has used no index.
	Reason string `json:"reason,omitempty"`
	// Examined is the number of objects that were read, and Cost what counted against the server's limit.
	Examined int64 `json:"examined"`
	Cost     int64 `json:"cost"`
}

// Method is a way to find a query's objects.
type Method string

// The methods.
const (
	// Scan reads the objects of the namespace or the resource one after another.
	Scan Method = "scan"
	// Index reads only the objects to which an index leads.
	Index Method = "index"
	// Tally reads no object. It answers a count that has no condition.
	Tally Method = "tally"
)
