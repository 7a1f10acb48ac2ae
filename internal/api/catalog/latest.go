package catalog

// Latest returns the last snapshot that was built. Unlike Current it does not ask the store, so it may lag.
func (c *Catalog) Latest() *Snapshot { return c.current.Load() }
