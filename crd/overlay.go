package crd

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/manifest/oldcrd"
)

// This file works out the definition that an install sends.

// normalize returns a definition as a server would store it.
func normalize(definition *Definition) (*Definition, error) {
	given := definition.DeepCopy()
	wanted := &Definition{ObjectMeta: metav1.ObjectMeta{
		Name:            nameOf(given),
		Labels:          given.Labels,
		Annotations:     given.Annotations,
		Finalizers:      given.Finalizers,
		OwnerReferences: given.OwnerReferences,
	}}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(given)
	// The round trip gives the JSON in defaults and enums one spelling.
	var neutral apiextensions.CustomResourceDefinitionSpec
	err := apiextensionsv1.Convert_v1_CustomResourceDefinitionSpec_To_apiextensions_CustomResourceDefinitionSpec(
		&given.Spec, &neutral, nil)
	if err != nil {
		return nil, err
	}
	return wanted, apiextensionsv1.Convert_apiextensions_CustomResourceDefinitionSpec_To_v1_CustomResourceDefinitionSpec(
		&neutral, &wanted.Spec, nil)
}

// overlay returns the live definition with the wanted spec. What others have added stays.
func overlay(live, wanted *Definition) *Definition {
	next := &Definition{
		TypeMeta:   live.TypeMeta,
		ObjectMeta: *live.ObjectMeta.DeepCopy(),
		Spec:       wanted.Spec,
		Status:     live.Status,
	}
	for key, value := range wanted.Labels {
		metav1.SetMetaDataLabel(&next.ObjectMeta, key, value)
	}
	delete(next.Annotations, oldcrd.NotesAnnotation)
	for key, value := range wanted.Annotations {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
	}
	for _, finalizer := range wanted.Finalizers {
		if !slices.Contains(next.Finalizers, finalizer) {
			next.Finalizers = append(next.Finalizers, finalizer)
		}
	}
	for _, owner := range wanted.OwnerReferences {
		if !slices.ContainsFunc(next.OwnerReferences, func(other metav1.OwnerReference) bool { return other.UID == owner.UID }) {
			next.OwnerReferences = append(next.OwnerReferences, owner)
		}
	}
	// A webhook's CA is commonly left out of the file, and injected in the cluster.
	if ours, theirs := webhookOf(next), webhookOf(live); ours != nil && theirs != nil && len(ours.CABundle) == 0 {
		next.Spec.Conversion = next.Spec.Conversion.DeepCopy()
		webhookOf(next).CABundle = theirs.CABundle
	}
	return next
}

func webhookOf(d *Definition) *apiextensionsv1.WebhookClientConfig {
	if !usesWebhook(d) || d.Spec.Conversion.Webhook == nil {
		return nil
	}
	return d.Spec.Conversion.Webhook.ClientConfig
}

// withStoredVersions returns next with the versions that it drops but that objects may still be stored in.
func withStoredVersions(next, live *Definition) *Definition {
	bridge := *next
	for _, version := range live.Spec.Versions {
		if slices.Contains(live.Status.StoredVersions, version.Name) && versionNamed(next, version.Name) == nil {
			version.Storage = false
			bridge.Spec.Versions = append(slices.Clip(bridge.Spec.Versions), version)
		}
	}
	return &bridge
}
