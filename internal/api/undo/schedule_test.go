package undo

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestScheduleWritesOwnersFirst(t *testing.T) {
	// An item is a letter, followed by those of its owners. The first is the root. A star marks an early wave.
	for items, want := range map[string]string{
		"r":                "r",
		"r a b":            "r ab",
		"r cb ba ar":       "r a b c",
		"r ar br cab dx":   "r dab c",
		"ra ar":            "r* a",
		"r arb ba cb":      "r a* b c",
		"r aa bra ccd dc":  "r a* b c* d",
		"r arr baa":        "r a b",
		"r ab ba cd dc er": "r e a* b c* d",
	} {
		var all []*item
		for word := range strings.FieldsSeq(items) {
			added := &item{uid: word[:1]}
			for _, owner := range word[1:] {
				added.owners = append(added.owners, metav1.OwnerReference{UID: types.UID(owner)})
			}
			all = append(all, added)
		}
		order := newSchedule(all)
		var waves []string
		for wave, early := order.next(all[0]); len(wave) > 0; wave, early = order.next(all[0]) {
			text := ""
			for _, each := range wave {
				text += each.uid
			}
			if early {
				text += "*"
			}
			waves = append(waves, text)
			order.finish(wave)
		}
		if got := strings.Join(waves, " "); got != want {
			t.Errorf("%s: got the waves %q, want %q", items, got, want)
		}
	}
}
