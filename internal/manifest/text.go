package manifest

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// toText returns a file as UTF-8 with Unix line ends.
func toText(data []byte) ([]byte, error) {
	if wide := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		if err != nil {
			return nil, err
		}
		// The decoder replaces what it cannot read, which would change a value unnoticed.
		if again, err := wide.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(again, data) {
			return nil, fmt.Errorf("the file is cut short, or is not valid %v", wide)
		}
		data = decoded
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	// Concatenated files can have a byte order mark at the start of each.
	data = bytes.ReplaceAll(bytes.TrimLeft(data, byteOrderMark), []byte("\n"+byteOrderMark), []byte("\n"))
	// Some Windows tools end a file with Ctrl-Z.
	data = bytes.TrimSuffix(data, []byte("\x1a"))
	if utf8.Valid(data) {
		return data, nil
	}
	line := 1
	for text := range bytes.Lines(data) {
		if !utf8.Valid(text) {
			break
		}
		line++
	}
	return nil, fmt.Errorf("line %d is neither UTF-8 nor UTF-16; save the file as UTF-8", line)
}

// wideEncoding tells UTF-16 and UTF-32 by their byte order mark, or by the zero bytes of a first character in ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return nil
	case starts("\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case len(data) >= 4 && data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\xfe\xff"), data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case starts("\xff\xfe"), data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}
