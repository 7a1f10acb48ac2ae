package kind

import (
	"encoding/json"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Age is a cell of a Table that shows the time since a moment, between two texts.
// No other cell may depend on the clock, as cells are kept with their object.
type Age struct {
	Before string
	Since  metav1.Time
	After  string
}

// String returns the cell as of now.
func (a Age) String() string {
	return a.Before + metatable.ConvertToHumanReadableDateType(a.Since) + a.After
}

// MarshalJSON implements json.Marshaler.
func (a Age) MarshalJSON() ([]byte, error) { return json.Marshal(a.String()) }
