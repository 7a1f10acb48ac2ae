// Package v1 says everything twice: in markers for controller-gen, and in tags for package crd.
// +groupName=fleet.example.com
package v1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:scope=Cluster,shortName=fy,categories=fleet;all
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.crew,statuspath=.status.crew,selectorpath=.status.selector
// +kubebuilder:selectablefield:JSONPath=.spec.class
// +kubebuilder:printcolumn:name=Class,type=string,JSONPath=.spec.class
// +kubebuilder:printcolumn:name=Hands,type=integer,JSONPath=.spec.crew
// +kubebuilder:printcolumn:name=Launched,type=date,JSONPath=.spec.launched,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Ferry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// +kubebuilder:validation:XValidation:rule="!has(self.draft) || self.draft < 50.0",message="too deep"
// +kubebuilder:validation:XValidation:rule="self.crew != 13"
type Spec struct {
	_ struct{} `json:"-" rule:"!has(self.draft) || self.draft < 50.0" message:"too deep" rule:"self.crew != 13"`

	Hull `json:",inline"`

	// +kubebuilder:validation:Enum=car;foot
	// +kubebuilder:default=foot
	Class string `json:"class,omitempty" crd:"enum=car|foot,column,selectable" default:"foot"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=99
	// +kubebuilder:default=2
	// +optional
	Crew int32 `json:"crew" crd:"optional,min=1,max=99,default=2,column=Hands,scale=spec"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	Draft *float64 `json:"draft,omitempty" crd:"exclusiveMin=0"`
	// +kubebuilder:validation:MultipleOf=10
	// +required
	Seats int64 `json:"seats,omitempty" crd:"required,multipleOf=10"`
	// +kubebuilder:validation:Pattern=`^\d{3},[a-z]+$`
	// +kubebuilder:validation:MinLength=5
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	Sign string `json:"sign" crd:"minLength=5,maxLength=20,immutable" pattern:"^\\d{3},[a-z]+$"`
	// +kubebuilder:validation:Format=uri
	// +nullable
	Site *string `json:"site,omitempty" crd:"format=uri,nullable"`
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:MaxLength=9
	// +kubebuilder:default={"blue"}
	Flags []string `json:"flags,omitempty" crd:"listType=set,minItems=1,maxItems=5,items.maxLength=9" default:"[\"blue\"]"`
	// +listType=map
	// +listMapKey=port
	// +listMapKey=quay
	Stops []Stop `json:"stops,omitempty" crd:"listMapKeys=port|quay"`
	// +mapType=atomic
	// +kubebuilder:validation:MaxProperties=3
	Fares map[string]resource.Quantity `json:"fares,omitempty" crd:"mapType=atomic,maxProperties=3"`

	Launched *metav1.Time         `json:"launched,omitempty" crd:"wideColumn"`
	Crossing metav1.Duration      `json:"crossing,omitzero"`
	Berth    *intstr.IntOrString  `json:"berth,omitempty"`
	Photo    []byte               `json:"photo,omitempty"`
	Decks    [][]int              `json:"decks,omitempty"`
	Tons     uint32               `json:"tons,omitempty"`
	Open     bool                 `json:"open,omitempty"`
	Note     apiextensionsv1.JSON `json:"note,omitzero"`
	Hidden   chan int             `json:"-"`
	// +kubebuilder:validation:EmbeddedResource
	Cargo runtime.RawExtension `json:"cargo,omitzero" crd:"embeddedResource"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Extras *Hull `json:"extras,omitempty" crd:"preserveUnknownFields"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Tender *Spec `json:"tender,omitempty" crd:"schemaless"`

	Selector *metav1.LabelSelector                 `json:"selector,omitempty"`
	Engine   *corev1.Container                     `json:"engine,omitempty"`
	Hold     *corev1.PersistentVolumeClaimTemplate `json:"hold,omitempty"`
}

type Hull struct {
	Material string `json:"material"`
}

type Stop struct {
	Port string `json:"port"`
	// +kubebuilder:default=1
	Quay int `json:"quay,omitempty" default:"1"`
}

type Status struct {
	Crew     int32  `json:"crew,omitempty" crd:"scale=status"`
	Selector string `json:"selector,omitempty" crd:"scale=selector"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
