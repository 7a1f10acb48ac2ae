// Package seeded gives property tests their random numbers and structs, and their binary the flag -seed.
package seeded

import (
	"flag"
	"math/rand/v2"
	"testing"
)

var seedFlag = flag.Uint64("seed", 1, "the seed of the property tests; 0 takes a fresh one")

// Rand returns a source with the seed of the run, which it logs.
func Rand(t testing.TB) *rand.Rand {
	seed := *seedFlag
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("-seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}
