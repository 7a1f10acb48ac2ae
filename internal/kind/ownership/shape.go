package ownership

import (
	"slices"
	"strings"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// form is a kind of JSON value. Several together are a set of kinds.
type form uint8

const (
	null form = 1 << iota
	boolean
	integer
	float
	text
	list
	object
)

// shape is an apply type with its references resolved.
type shape struct {
	// allowed is empty for a type that the field manager cannot use.
	allowed form
	// granular has the forms whose parts have owners of their own.
	granular form
	// primary is the form that a null is treated as.
	primary form
	// members are the declared ones of an object, by name, and undeclared, if set, is the shape of any other.
	members    []member
	undeclared *shape
	item       *shape
	// keys identify the items of a granular list, which is a set if there are none.
	keys []key
}

type member struct {
	element string
	shape   *shape
}

func (m member) name() string { return m.element[len(memberPrefix):] }

type key struct {
	element string
	// label is the quoted name, and a colon.
	label string
	// fallback is the default, if there is one.
	fallback *content
}

func (s *shape) allows(f form) bool { return s != nil && s.allowed&f != 0 }

func (s *shape) splits(f form) bool { return s.granular&f != 0 }

// declared returns the member of that name, or nil.
func (s *shape) declared(name string) *member {
	// Most names differ in length, so a scan of a few beats the rest of a binary search.
	const few = 32
	members := s.members
	for len(members) > few {
		if middle := len(members) / 2; name < members[middle].name() {
			members = members[:middle]
		} else {
			members = members[middle:]
		}
	}
	for i := range members {
		if members[i].name() == name {
			return &members[i]
		}
	}
	return nil
}

// member describes any member of an object. Its shape is nil if it is not allowed.
func (s *shape) member(name string) member {
	if declared := s.declared(name); declared != nil {
		return *declared
	}
	return member{element: memberPrefix + name, shape: s.undeclared}
}

// below returns the shape at an element of a set, or nil, and whether that is a declared member.
func (s *shape) below(element string) (below *shape, declared bool) {
	name, isMember := strings.CutPrefix(element, memberPrefix)
	if !isMember {
		return s.item, false
	}
	if found := s.declared(name); found != nil {
		return found.shape, true
	}
	return s.undeclared, false
}

// shapes compiles the types of one schema.
type shapes struct {
	schema *smd.Schema
	known  map[reference]*shape
}

// reference identifies a named type, or a plain scalar.
type reference struct {
	name         string
	relationship smd.ElementRelationship
	scalar       smd.Scalar
}

func compileShape(types *typed.ParseableType) *shape {
	return shapes{schema: types.Schema, known: map[reference]*shape{}}.of(types.TypeRef)
}

func referenceOf(ref smd.TypeRef) (id reference, shared bool) {
	if ref.ElementRelationship != nil {
		id.relationship = *ref.ElementRelationship
	}
	switch atom := ref.Inlined; {
	case ref.NamedType != nil:
		id.name = *ref.NamedType
	case atom.Scalar != nil && atom.List == nil && atom.Map == nil:
		id.scalar = *atom.Scalar
	default:
		return id, false
	}
	return id, true
}

func (c shapes) of(ref smd.TypeRef) *shape {
	id, shared := referenceOf(ref)
	if shared && c.known[id] != nil {
		return c.known[id]
	}
	s := &shape{}
	if shared {
		c.known[id] = s
	}
	atom, _ := c.schema.Resolve(ref) // an unknown type has no forms
	// The last of these that a type has is its primary form.
	if atom.List != nil {
		c.addList(s, atom.List)
	}
	if atom.Scalar != nil {
		s.primary = text
		s.allowed |= null | scalarForms(*atom.Scalar)
	}
	if atom.Map != nil {
		c.addObject(s, atom.Map)
	}
	return s
}

func scalarForms(scalar smd.Scalar) form {
	switch scalar {
	case smd.String:
		return text
	case smd.Boolean:
		return boolean
	case smd.Numeric:
		return integer | float
	case smd.Untyped:
		return text | boolean | integer | float
	}
	return 0
}

func (c shapes) addObject(s *shape, of *smd.Map) {
	s.primary = object
	s.allowed |= null | object
	if of.ElementRelationship != smd.Atomic {
		s.granular |= object
	}
	if of.ElementType != (smd.TypeRef{}) {
		s.undeclared = c.of(of.ElementType)
	}
	s.members = make([]member, len(of.Fields))
	for i, field := range of.Fields {
		s.members[i] = member{element: memberPrefix + field.Name, shape: c.of(field.Type)}
	}
	slices.SortFunc(s.members, func(a, b member) int { return strings.Compare(a.element, b.element) })
}

// addList leaves a list that cannot be handled out of the allowed forms.
func (c shapes) addList(s *shape, of *smd.List) {
	s.primary, s.item = list, c.of(of.ElementType)
	if of.ElementRelationship == smd.Atomic {
		s.allowed |= null | list
		return
	}
	names := slices.Compact(slices.Sorted(slices.Values(of.Keys)))
	if of.ElementRelationship != smd.Associative || len(names) != len(of.Keys) || !isPlainText(strings.Join(names, "")) {
		return
	}
	s.allowed |= null | list
	s.granular |= list
	item, _ := c.schema.Resolve(of.ElementType)
	for _, name := range names {
		s.keys = append(s.keys, key{element: memberPrefix + name, label: `"` + name + `":`, fallback: defaultOf(item.Map, name)})
	}
}

// defaultOf returns the default of a key, or nil. One that is not a scalar has no form, and so makes no element.
func defaultOf(item *smd.Map, name string) *content {
	if item == nil {
		return nil
	}
	at := slices.IndexFunc(item.Fields, func(field smd.StructField) bool { return field.Name == name })
	if at < 0 || item.Fields[at].Default == nil {
		return nil
	}
	given := item.Fields[at].Default
	// A schema has its numbers as floats.
	if number, isFloat := given.(float64); isFloat && number == float64(int64(number)) {
		given = int64(number)
	}
	fallback := &content{}
	fallback.setScalar(given)
	return fallback
}
