package printable

import "testing"

func TestWhatDoesNotPrintIsEscaped(t *testing.T) {
	asJSON := func(text string) string { return string(JSON([]byte(text))) }
	for _, c := range []struct {
		escape      func(string) string
		given, want string
	}{
		{Text, `é "a" \ 😀`, `é "a" \ 😀`},
		{Text, "a\x1b[2J", `"a\x1b[2J"`},
		{Text, "a\x9b2J", `"a\x9b2J"`},
		{Lines, "é \"a\" \\\n\tb", "é \"a\" \\\n\tb"},
		{Lines, "a\r\x1b\x7f\u009b\x9b\u202e\n", `a\r\x1b\x7f\u009b\x9b\u202e` + "\n"},
		{asJSON, "{\n\"é\":\"\\n😀\U000e0001\"}", "{\n\"é\":\"\\n😀\U000e0001\"}"},
		{asJSON, "\"\x7f\u0085\u009b\ufffe\"", `"\u007f\u0085\u009b\ufffe"`},
	} {
		if got := c.escape(c.given); got != c.want {
			t.Errorf("%q: got %q, want %q", c.given, got, c.want)
		}
	}
}
