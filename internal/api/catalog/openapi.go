package catalog

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/openapi"
	"github.com/coracle/coracle/internal/release"
)

// Document is an OpenAPI document. Its hash is known without building it.
type Document struct {
	Hash string
	// Chunks returns the document, as pieces to send one after the other.
	Chunks func() ([][]byte, error)
}

// OpenAPIV3 returns the document of one group version.
func (s *Snapshot) OpenAPIV3(v *Version) Document {
	hash := s.catalog.documents.hash(v.Kinds)
	return Document{Hash: hash, Chunks: func() ([][]byte, error) {
		data, err := remember(&s.catalog.documents, "v3 "+hash, func() ([]byte, error) { return s.catalog.schemas.V3(v.Kinds) })
		return [][]byte{data}, err
	}}
}

// OpenAPIV2 returns the document of all kinds, as protobuf or as JSON.
func (s *Snapshot) OpenAPIV2(protobuf bool) Document {
	cached, schemas := &s.catalog.documents, s.catalog.schemas
	sets, all := [][]*kind.Kind{s.catalog.served}, slices.Clip(s.catalog.served)
	for _, definition := range s.Definitions() {
		if definition.Established && len(definition.Kinds) > 0 {
			sets, all = append(sets, definition.Kinds), append(all, definition.Kinds...)
		}
	}
	asJSON := func() ([][]byte, error) {
		parts := make([]*openapi.Part, len(sets))
		for i, kinds := range sets {
			var err error
			parts[i], err = remember(cached, "v2 "+cached.hash(kinds), func() (*openapi.Part, error) { return schemas.V2Part(kinds) })
			if err != nil {
				return nil, err
			}
		}
		data, err := schemas.V2(parts...)
		return [][]byte{data}, err
	}
	asProtobuf := func() ([][]byte, error) {
		chunks := make([][]byte, len(sets))
		for i, kinds := range sets {
			var err error
			chunks[i], err = remember(cached, "v2 protobuf "+cached.hash(kinds), func() ([]byte, error) {
				part, err := schemas.V2Part(kinds)
				if err != nil {
					return nil, err
				}
				return schemas.V2Protobuf(part)
			})
			if err != nil {
				return nil, err
			}
		}
		return chunks, nil
	}
	if protobuf {
		return Document{Hash: cached.hash(all) + "PB", Chunks: asProtobuf}
	}
	return Document{Hash: cached.hash(all), Chunks: asJSON}
}

// documents keeps built documents, or parts of them, while they are in use.
type documents struct {
	mu      sync.Mutex
	api     release.API
	build   string
	entries map[string]*document
}

type document struct {
	get  func() (any, error)
	used bool
}

// hash covers all that a document of these kinds depends on.
func (d *documents) hash(kinds []*kind.Kind) string {
	d.mu.Lock()
	if d.build == "" {
		d.build = fmt.Sprint(release.Version(), " ", d.api, " ", openapi.Fingerprint())
	}
	description := []byte(d.build)
	d.mu.Unlock()
	for _, k := range kinds {
		description = fmt.Appendln(description, k.GroupVersionKind, k.ListKind, k.Collection, k.Schema, k.Subresources)
	}
	return fmt.Sprintf("%X", sha256.Sum256(description))
}

// remember builds a value once for each key. Builds fail only on their input, so errors are kept too.
func remember[T any](d *documents, key string, build func() (T, error)) (T, error) {
	d.mu.Lock()
	entry := d.entries[key]
	if entry == nil {
		if d.entries == nil {
			d.entries = map[string]*document{}
		}
		entry = &document{get: sync.OnceValues(func() (any, error) { return build() })}
		d.entries[key] = entry
	}
	entry.used = true
	d.mu.Unlock()
	value, err := entry.get()
	typed, _ := value.(T)
	return typed, err
}

func (d *documents) sweep() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, entry := range d.entries {
		if !entry.used {
			delete(d.entries, key)
		}
		entry.used = false
	}
}
