package history

import (
	"hash/maphash"
	"math"
	"reflect"
	"sync"
)

// maxDepth stops a walk that has met a cycle.
const maxDepth = 200

var seed = maphash.MakeSeed()

// fingerprint hashes everything that a message's JSON form can depend on, so that any edit changes it.
// It reports false for a message with a pointer, map or slice in an unexported field: another goroutine
// may be writing to what that refers to, so it is not safe to read.
func fingerprint(message reflect.Value) (uint64, bool) {
	var h hasher
	h.addTyped(message, false, 0)
	return h.sum, !h.failed
}

type hasher struct {
	sum    uint64
	failed bool
}

// mix is the finaliser of SplitMix64, so each word stirs every bit of the sum.
func (h *hasher) mix(word uint64) {
	x := (h.sum ^ word) + 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	h.sum = x ^ x>>31
}

func (h *hasher) addTyped(v reflect.Value, private bool, depth int) {
	h.mix(maphash.Comparable(seed, v.Type()))
	h.add(v, private, depth)
}

func (h *hasher) add(v reflect.Value, private bool, depth int) {
	switch kind := v.Kind(); {
	case h.failed:
	case kind == reflect.String:
		h.mix(maphash.String(seed, v.String()))
	case kind == reflect.Struct:
		for i, hidden := range privateFields(v.Type()) {
			if field := v.Field(i); !field.IsZero() { // most fields of an SDK's unions are unset
				h.mix(uint64(i) + 1)
				h.add(field, private || hidden, depth+1)
			}
		}
		h.mix(0)
	case kind == reflect.Array:
		h.addMembers(v, private, depth)
	case v.CanInt():
		h.mix(uint64(v.Int()))
	case v.CanUint():
		h.mix(v.Uint())
	case v.CanFloat():
		h.mix(math.Float64bits(v.Float()))
	case v.IsZero():
		h.mix(0)
	case kind == reflect.Bool:
		h.mix(1)
	case private || depth > maxDepth:
		h.failed = true
	default:
		h.mix(1)
		h.follow(v, depth+1)
	}
}

func (h *hasher) follow(v reflect.Value, depth int) {
	switch v.Kind() {
	case reflect.Pointer:
		h.add(v.Elem(), false, depth)
	case reflect.Interface:
		h.addTyped(v.Elem(), false, depth)
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			h.mix(maphash.Bytes(seed, v.Bytes()))
		} else {
			h.addMembers(v, false, depth)
		}
	case reflect.Map:
		h.addEntries(v, depth)
	default:
		h.failed = true
	}
}

func (h *hasher) addMembers(v reflect.Value, private bool, depth int) {
	h.mix(uint64(v.Len()))
	for i := range v.Len() {
		h.add(v.Index(i), private, depth)
	}
}

// addEntries sums the entries' own hashes, because a map has no order.
func (h *hasher) addEntries(v reflect.Value, depth int) {
	before, total := h.sum, uint64(0)
	if fields, ok := reflect.TypeAssert[object](v); ok { // the usual map, without reflection's copies
		for name, value := range fields {
			if h.sum = maphash.String(seed, name); value != nil {
				h.addTyped(reflect.ValueOf(value), false, depth)
			}
			total += h.sum
		}
	} else {
		for entry := v.MapRange(); entry.Next(); total += h.sum {
			h.sum = 0
			h.add(entry.Key(), false, depth)
			h.add(entry.Value(), false, depth)
		}
	}
	h.sum = before
	h.mix(total)
}

var privateFieldsByType sync.Map // reflect.Type to []bool

// privateFields says, for each field of a struct, whether encoding/json leaves it out.
func privateFields(t reflect.Type) []bool {
	if known, ok := privateFieldsByType.Load(t); ok {
		return known.([]bool)
	}
	var private []bool
	for field := range t.Fields() {
		private = append(private, !field.IsExported() || field.Tag.Get("json") == "-")
	}
	privateFieldsByType.Store(t, private)
	return private
}
