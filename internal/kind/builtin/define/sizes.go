package define

import "k8s.io/apimachinery/pkg/util/validation/field"

// MaxBytes refuses too long a text, and reports whether it is short enough.
func (c *Checker) MaxBytes(text string, limit int) bool {
	if len(text) > limit {
		c.Add(field.TooLong(c.Path, "", limit))
	}
	return len(text) <= limit
}

// MaxItems refuses too long a list, and reports whether it is short enough.
func (c *Checker) MaxItems(count, limit int) bool {
	if count > limit {
		c.Add(field.TooMany(c.Path, count, limit))
	}
	return count <= limit
}
