package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// secretMasks numbers the values of one Secret. That shows which of them a restore changes, and nothing to guess by.
type secretMasks map[string]int

// apply returns a Secret's manifest with its values masked. It is nil if there is no manifest.
func (m secretMasks) apply(manifest []byte) []byte {
	var secret map[string]any
	if json.Unmarshal(manifest, &secret) != nil {
		return nil
	}
	data, _ := secret["data"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		m.mask(data, key)
	}
	// kubectl apply keeps a copy of the values here.
	metadata, _ := secret["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[corev1.LastAppliedConfigAnnotation] != nil {
		m.mask(annotations, corev1.LastAppliedConfigAnnotation)
	}
	masked, _ := json.Marshal(secret) // it came from JSON
	return masked
}

func (m secretMasks) mask(values map[string]any, key string) {
	seen := fmt.Sprintf("%q %v", key, values[key])
	if m[seen] == 0 {
		m[seen] = len(m) + 1
	}
	values[key] = fmt.Sprintf("(masked value %d)", m[seen])
}
