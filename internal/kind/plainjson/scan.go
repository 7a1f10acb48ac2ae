package plainjson

// maxDepth is the nesting beyond which JSON is left to the libraries.
const maxDepth = 200

// malformed is what the functions of this file return in place of a position.
const malformed = -1

type chars interface{ string | []byte }

// byteAt returns 0 at the end of the text.
func byteAt[T chars](text T, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

func spaceEnd[T chars](text T, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\t' || text[at] == '\r') {
		at++
	}
	return at
}

// valueEnd checks the syntax of the value that starts at a position, and returns the position after it.
func valueEnd[T chars](text T, at, depth int) int {
	switch byteAt(text, at) {
	case '{':
		return containerEnd(text, at, depth+1, '}')
	case '[':
		return containerEnd(text, at, depth+1, ']')
	case '"':
		return stringEnd(text, at)
	case 't':
		return wordEnd(text, at, "true")
	case 'f':
		return wordEnd(text, at, "false")
	case 'n':
		return wordEnd(text, at, "null")
	}
	return numberEnd(text, at)
}

func containerEnd[T chars](text T, at, depth int, closer byte) int {
	if depth > maxDepth {
		return malformed
	}
	at = spaceEnd(text, at+1)
	if byteAt(text, at) == closer {
		return at + 1
	}
	for {
		if closer == '}' {
			if at = stringEnd(text, at); at == malformed {
				return malformed
			}
			if at = spaceEnd(text, at); byteAt(text, at) != ':' {
				return malformed
			}
			at = spaceEnd(text, at+1)
		}
		if at = valueEnd(text, at, depth); at == malformed {
			return malformed
		}
		at = spaceEnd(text, at)
		switch byteAt(text, at) {
		case closer:
			return at + 1
		case ',':
			at = spaceEnd(text, at+1)
		default:
			return malformed
		}
	}
}

func stringEnd[T chars](text T, at int) int {
	if byteAt(text, at) != '"' {
		return malformed
	}
	for at++; at < len(text); at++ {
		switch c := text[at]; {
		case c > '\\':
		case c == '"':
			return at + 1
		case c < ' ':
			return malformed
		case c == '\\':
			if at = escapeEnd(text, at) - 1; at < 0 {
				return malformed
			}
		}
	}
	return malformed
}

func escapeEnd[T chars](text T, at int) int {
	switch byteAt(text, at+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return at + 2
	case 'u':
		end := at + len(`\u0000`)
		for i := at + 2; i < end; i++ {
			c := byteAt(text, i)
			if !isDigit(c) && (c < 'a' || c > 'f') && (c < 'A' || c > 'F') {
				return malformed
			}
		}
		return end
	}
	return malformed
}

func wordEnd[T chars](text T, at int, word string) int {
	if end := at + len(word); end <= len(text) && string(text[at:end]) == word {
		return end
	}
	return malformed
}

func numberEnd[T chars](text T, at int) int {
	if byteAt(text, at) == '-' {
		at++
	}
	if byteAt(text, at) == '0' {
		at++
	} else if at = digitsEnd(text, at); at == malformed {
		return malformed
	}
	if byteAt(text, at) == '.' {
		if at = digitsEnd(text, at+1); at == malformed {
			return malformed
		}
	}
	if c := byteAt(text, at); c != 'e' && c != 'E' {
		return at
	}
	at++
	if c := byteAt(text, at); c == '+' || c == '-' {
		at++
	}
	return digitsEnd(text, at)
}

// digitsEnd wants at least one digit.
func digitsEnd[T chars](text T, at int) int {
	if !isDigit(byteAt(text, at)) {
		return malformed
	}
	for isDigit(byteAt(text, at)) {
		at++
	}
	return at
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// fieldSetEnd is a quicker valueEnd for the fieldsV1 of managedFields, which are much of an object. It knows only objects
// of objects, written as json.Marshal does, and returns malformed for any other value.
func fieldSetEnd(text []byte) int {
	at, depth := 0, 0
	for {
		if byteAt(text, at) != '{' || depth == maxDepth {
			return malformed
		}
		at++
		depth++
		for byteAt(text, at) == '}' {
			at++
			depth--
			if depth == 0 {
				return at
			}
		}
		if text[at-1] == '}' {
			if byteAt(text, at) != ',' {
				return malformed
			}
			at++
		}
		if at = plainKeyEnd(text, at); at == malformed {
			return malformed
		}
	}
}

// plainKeyEnd passes over a key and its colon. The key may have no escape but that of a quote.
func plainKeyEnd(text []byte, at int) int {
	if byteAt(text, at) != '"' {
		return malformed
	}
	for at++; at < len(text); at++ {
		switch c := text[at]; {
		case verbatim[c]:
		case c == '"' && byteAt(text, at+1) == ':':
			return at + len(`":`)
		case c == '\\' && byteAt(text, at+1) == '"':
			at++
		default:
			return malformed
		}
	}
	return malformed
}
