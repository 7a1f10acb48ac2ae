package console

import (
	"crypto/subtle"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// contentPolicy lets the page load only its own files. Trusted Types with no policy make the browser
// refuse every way to turn a string into markup or a script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard admits the requests of the page itself. The token is in the path and not in a cookie, as a browser
// would send a cookie to every other port of the machine too.
func guard(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		header := out.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")

		given, rest, hasSlash := strings.Cut(strings.TrimPrefix(in.URL.Path, "/"), "/")
		switch {
		case !isLoopbackName(in.Host):
			http.Error(out, "The console answers only to 127.0.0.1 and localhost.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(out, "Open the whole URL that the console has printed. It changes at each start.", http.StatusForbidden)
		case !hasSlash:
			http.Redirect(out, in, "/"+token+"/", http.StatusFound)
		case rest != "" && !isFromPage(in):
			http.Error(out, "The console answers only its own page.", http.StatusForbidden)
		default:
			next.ServeHTTP(out, in)
		}
	})
}

// isLoopbackName stops DNS rebinding. The port is free, so that a tunnel can have another.
func isLoopbackName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, name)
}

// isFromPage refuses what another site makes the browser send. A browser names the origin of every write.
func isFromPage(in *http.Request) bool {
	if site := in.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return false
	}
	origin := in.Header.Get("Origin")
	isRead := in.Method == http.MethodGet || in.Method == http.MethodHead
	return origin == "http://"+in.Host || (origin == "" && isRead)
}

// serveFiles sets the types itself, as a machine's own table can name a wrong one for scripts.
func serveFiles(files fs.FS) http.Handler {
	types := map[string]string{
		".html": "text/html; charset=utf-8",
		".css":  "text/css; charset=utf-8",
		".js":   "text/javascript; charset=utf-8",
		".svg":  "image/svg+xml",
	}
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		name := strings.TrimPrefix(in.URL.Path, "/")
		if name == "" {
			name = "index.html"
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			http.NotFound(out, in)
			return
		}
		out.Header().Set("Content-Type", types[path.Ext(name)])
		_, _ = out.Write(content) // the browser may have gone
	})
}
