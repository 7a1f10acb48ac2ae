package bounds

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// CheckLabelSelector refuses the text of a selector that has many invalid keys and values.
// The parser reports all those of one term, each with the term's key, and joins them in quadratic time.
func CheckLabelSelector(text string) error {
	const harmlessBytes, harmlessFaults = 512, 4
	if len(text) <= harmlessBytes {
		return nil
	}
	isDelimiter := func(r rune) bool { return strings.ContainsRune(" \t\r\n\x00,)=!<>", r) }
	faults := 0
	// Only a list of values, which follows a parenthesis, can add many faults to one term.
	lists := strings.Split(text, "(")[1:]
	for _, list := range lists {
		list, _, _ = strings.Cut(list, ")")
		for value := range strings.FieldsFuncSeq(list, isDelimiter) {
			problems := content.IsLabelValue(value)
			if len(problems) == 0 {
				continue
			}
			faults++
			if faults > harmlessFaults {
				return fmt.Errorf("unable to parse requirement: many values are invalid, such as %.100q: %s",
					value, strings.Join(problems, "; "))
			}
		}
	}
	return nil
}
