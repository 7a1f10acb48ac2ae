package seeded

import (
	"math/rand/v2"
	"reflect"
)

// Filler walks a Go value and gives it random content. Its fields choose the distribution. None of them may be nil.
type Filler struct {
	Rand *rand.Rand
	// Intercept sees each value first, and reports whether it has dealt with it.
	Intercept func(value reflect.Value, depth int) bool
	// Includes reports whether an exported field of a struct is filled.
	Includes func(parent reflect.Type, field reflect.StructField, depth int) bool
	// MaxItems and MaxEntries are the greatest lengths of a slice and of a map.
	MaxItems, MaxEntries int
	// EntryDepth is how much deeper than a map its entries are. A field is always one deeper than its struct.
	EntryDepth int
	// Text gives the strings and the keys of maps.
	Text   func() string
	Bool   func() bool
	Ints   []int64
	Floats []float64
}

// Fill sets an addressable value, which is at a depth below the root. A struct keeps the fields that are not included.
func (f *Filler) Fill(value reflect.Value, depth int) {
	if f.Intercept(value, depth) {
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		for field, member := range value.Fields() {
			if field.IsExported() && f.Includes(value.Type(), field, depth) {
				f.Fill(member, depth+1)
			}
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		f.Fill(value.Elem(), depth)
	case reflect.Slice:
		length := f.Rand.IntN(f.MaxItems + 1)
		value.Set(reflect.MakeSlice(value.Type(), length, length))
		for i := range length {
			f.Fill(value.Index(i), depth)
		}
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		for range f.Rand.IntN(f.MaxEntries + 1) {
			entry := reflect.New(value.Type().Elem()).Elem()
			f.Fill(entry, depth+f.EntryDepth)
			value.SetMapIndex(reflect.ValueOf(f.Text()).Convert(value.Type().Key()), entry)
		}
	case reflect.String:
		value.SetString(f.Text())
	case reflect.Bool:
		value.SetBool(f.Bool())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		value.SetInt(f.Ints[f.Rand.IntN(len(f.Ints))])
	case reflect.Uint8:
		value.SetUint(f.Rand.Uint64N(256))
	case reflect.Float64:
		value.SetFloat(f.Floats[f.Rand.IntN(len(f.Floats))])
	default:
	}
}
