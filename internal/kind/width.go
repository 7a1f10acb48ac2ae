package kind

import (
	"fmt"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/coracle/coracle/internal/bounds"
)

// The field manager keeps the entries of a map, or of a list with keys, in a sorted slice, and inserts them one by one.
// That takes quadratic time, so the squares of all the widths are added up, and held to the square of maxWidth.
const (
	maxWidth = 1 << 16
	// WideBytes is the size below which an object has no room for too many distinct entries.
	WideBytes = 96 << 10
	// listWeight and managerWeight are measured costs, relative to that of a pair of a map's entries:
	// that of a pair of a list's entries, and that of one entry for each manager.
	listWeight    = 10
	managerWeight = 16
	// maxManagers bounds the entries of managedFields.
	maxManagers = 10000
	// maxConvertedBytes bounds the conversions of an object: one for each manager that wrote in another version.
	maxConvertedBytes = 128 << 20
)

// CheckWidth refuses an object whose fields would take too long to track, unless live is about as wide already.
// size is about that of its JSON.
func (e *Endpoint) CheckWidth(obj, live Object, size int) error {
	if err := checkManagers(obj, live, size); err != nil {
		return err
	}
	pairs, err := e.pairsIn(obj)
	if err != nil || pairs <= maxWidth*maxWidth {
		return err
	}
	// The slack lets such an object gain a label or a finalizer, and the manager of those.
	const slack = 1 << 23
	before, err := e.pairsIn(live)
	if err != nil || pairs <= before+slack {
		return err
	}
	return apierrors.NewRequestEntityTooLargeError("the object has too many entries to track their managers; " +
		"limit is 65000 in a map or 20000 in a list with keys, and fewer if there are several such, or many managers")
}

func checkManagers(obj, live Object, size int) error {
	entries, before := forValidation(obj).GetManagedFields(), forValidation(live).GetManagedFields()
	if len(entries) > max(maxManagers, len(before)) {
		return apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("metadata.managedFields has %d entries; limit is %d", len(entries), maxManagers))
	}
	if len(entries) == 0 {
		entries = before
	}
	own := live.GetObjectKind().GroupVersionKind().GroupVersion().String()
	foreign := 0
	for _, entry := range entries {
		if entry.APIVersion != own {
			foreign++
		}
	}
	if limit := maxConvertedBytes / size; foreign > limit {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
			"metadata.managedFields has %d entries of other versions than %s; limit is %d for an object of this size",
			foreign, own, limit))
	}
	return nil
}

func (e *Endpoint) pairsIn(obj Object) (int64, error) {
	types, err := e.Types()
	if err != nil {
		return 0, err
	}
	var root value.Value
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		root = value.NewValueInterface(loose.Object)
	} else if root, err = value.NewValueReflect(obj); err != nil {
		return 0, err
	}
	// A client may state managedFields of its own, which are read into the same sorted slices.
	var stated int64
	managers := obj.GetManagedFields()
	for _, entry := range managers {
		if entry.FieldsV1 != nil {
			stated += bounds.MeasureJSON(entry.FieldsV1.GetRawBytes(), nil).MemberPairs
		}
	}
	pairs := max(stated, trackedPairs(types.Schema, types.TypeRef, root))
	return pairs + managerWeight*int64(len(managers))*int64(math.Sqrt(float64(pairs))), nil
}

func trackedPairs(schema *smd.Schema, of smd.TypeRef, v value.Value) int64 {
	atom, _ := schema.Resolve(of)
	var width, below int64
	switch {
	case v.IsMap() && atom.Map != nil && atom.Map.ElementRelationship != smd.Atomic:
		v.AsMap().Iterate(func(name string, member value.Value) bool {
			memberType := atom.Map.ElementType
			if field, declared := atom.FindField(name); declared {
				memberType = field.Type
			}
			width++
			below += trackedPairs(schema, memberType, member)
			return true
		})
	case v.IsList() && atom.List != nil && atom.List.ElementRelationship != smd.Atomic:
		for items := v.AsList().Range(); items.Next(); width++ {
			_, item := items.Item()
			below += trackedPairs(schema, atom.List.ElementType, item)
		}
		return listWeight*width*width + below
	}
	return width*width + below
}
