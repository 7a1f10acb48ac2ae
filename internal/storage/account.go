package storage

import "sync/atomic"

// Account adds up the memory that a set of objects takes, with all that has been derived from them.
type Account struct {
	// Parent, if set, is charged too.
	Parent *Account
	bytes  atomic.Int64
}

// Bytes returns the sum.
func (a *Account) Bytes() int64 { return a.bytes.Load() }

func (a *Account) add(bytes int64) {
	for ; a != nil; a = a.Parent {
		a.bytes.Add(bytes)
	}
}

// ChargeTo moves the object's cost to an account, which is nil for none.
func (o *Object) ChargeTo(account *Account) {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := ObjectOverhead + int64(cap(o.Value)) + o.derived
	o.account.add(-size)
	o.account = account
	o.account.add(size)
}

func (o *Object) grow(bytes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.derived += int64(bytes)
	o.account.add(int64(bytes))
}

// Cached reports whether a cache holds the object, so that another reference to it costs no further memory.
func (o *Object) Cached() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.account != nil
}
