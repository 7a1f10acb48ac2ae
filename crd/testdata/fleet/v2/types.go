// Package v2 is a second version of the kind in v1.
// +groupName=fleet.example.com
package v2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
// +kubebuilder:deprecatedversion:warning="use v1"
// +kubebuilder:resource:scope=Cluster,shortName=fy,categories=fleet;all
type Ferry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Seen metav1.MicroTime `json:"seen,omitzero"`
}
