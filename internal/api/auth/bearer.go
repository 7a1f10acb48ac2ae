package auth

import (
	"encoding/base64"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// tokenProtocol starts the WebSocket subprotocol in which a browser, which cannot set a header, sends its token.
const tokenProtocol = "base64url.bearer.authorization.k8s.io."

// IsTokenProtocol reports whether a WebSocket subprotocol carries a bearer token.
func IsTokenProtocol(protocol string) bool { return strings.HasPrefix(protocol, tokenProtocol) }

// WantsWebSocket reports whether a request asks for an upgrade to a WebSocket.
func WantsWebSocket(in *http.Request) bool {
	return in.ProtoMajor == 1 && strings.EqualFold(in.Header.Get("Upgrade"), "websocket") &&
		httpguts.HeaderValuesContainsToken(in.Header["Connection"], "upgrade")
}

// bearerToken returns a request's token, and whether it offers one.
func bearerToken(in *http.Request) (token string, offered bool) {
	scheme, token, _ := strings.Cut(strings.TrimSpace(in.Header.Get("Authorization")), " ")
	token = strings.TrimSpace(token)
	if strings.EqualFold(scheme, "bearer") && token != "" {
		return token, true
	}
	if !WantsWebSocket(in) {
		return "", false
	}
	for _, protocols := range in.Header["Sec-Websocket-Protocol"] {
		for protocol := range strings.SplitSeq(protocols, ",") {
			if encoded, found := strings.CutPrefix(strings.TrimSpace(protocol), tokenProtocol); found {
				decoded, err := base64.RawURLEncoding.DecodeString(encoded)
				if err != nil {
					return "", true
				}
				return string(decoded), true
			}
		}
	}
	return "", false
}
