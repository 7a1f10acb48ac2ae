package main

import "testing"

const mebibyte = 1 << 20

func TestALargerHeapMayGrowByASmallerShare(t *testing.T) {
	for live, want := range map[uint64]int{
		0:               100, // before the first collection
		30 * mebibyte:   100,
		54 * mebibyte:   50, // the ballast and 30 MiB, which may double
		124 * mebibyte:  80,
		256 * mebibyte:  50,
		4096 * mebibyte: 40,
	} {
		if got := gcPercent(live); got != want {
			t.Errorf("a heap of %d MiB may grow by %d%%, want %d%%", live/mebibyte, got, want)
		}
	}
}

func TestMemoryIsReturnedOnceAfterEachBurst(t *testing.T) {
	const live = 100 * mebibyte
	var bursts burstDetector
	var allocated uint64
	for _, tick := range []struct {
		what      string
		allocates uint64
		ends      bool
	}{
		{"an idle server", 0, false},
		{"a burst", 200 * mebibyte, false},
		{"its last work", mebibyte, false},
		{"the quiet after it", 1000, true},
		{"more quiet", 1000, false},
		{"work that is not worth a collection", 30 * mebibyte, false},
		{"the quiet after that", 0, false},
		{"as much again", 30 * mebibyte, false},
		{"the quiet after both", 0, true},
	} {
		allocated += tick.allocates
		if got := bursts.ended(live, allocated); got != tick.ends {
			t.Errorf("%s: a burst has ended: %t, want %t", tick.what, got, tick.ends)
		}
	}
}
