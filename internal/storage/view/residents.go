package view

// Residents returns how many collections the cache holds.
func (c *Cache) Residents() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.residents)
}

// Budget returns the most that Bytes may reach.
func (c *Cache) Budget() int64 { return c.budget }
