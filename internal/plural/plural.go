// Package plural puts a number before a noun.
package plural

import "fmt"

// Count returns words such as "1 object" or "3 objects". The noun's plural must end in a plain s.
func Count(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
