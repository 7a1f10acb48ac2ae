package storage

// Cached reports whether a cache holds the object, so that another reference to it costs no further memory.
func (o *Object) Cached() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.account != nil
}
