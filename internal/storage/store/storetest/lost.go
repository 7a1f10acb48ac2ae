package storetest

import (
	"github.com/coracle/coracle/internal/storage/store"
)

// lostValue holds a store to keeping a delete that has no value, as that of a damaged object has none.
func lostValue(f *fixture) {
	created := f.put(create("a"))
	blind := remove("a", created.Revision)
	blind.Value = store.Template{}
	deleted := f.put(blind)
	f.equal("the delete is lost", deleted.Lost(), true)

	records, err := f.changesAfter(created.Revision)
	f.equal("changes", f.values(records, err), []string{" was a@2."})
	f.equal("damage", records[0].Damage, store.Sound)
	f.equal("history", f.history("a"), []string{"a@2.", ""})
	f.put(create("a"))
}
