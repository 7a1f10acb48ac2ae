package restclient_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/restclient"
)

func TestAMissingRouteIsToldFromARefusal(t *testing.T) {
	status := func(code int, reason, message string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":%q}`,
			code, reason, message)
	}
	refusal := func(message string) string { return status(403, "Forbidden", message) }
	for name, test := range map[string]struct {
		code    int
		body    string
		missing bool
	}{
		"a 404 in text":       {404, "404 page not found", true},
		"a list of paths":     {404, `{"paths":["/api","/apis"]}`, true},
		"a refused path":      {403, refusal(`forbidden: User "ann" cannot get path "/coracle/v1/trace"`), true},
		"a missing object":    {404, status(404, "NotFound", `boats "teifi" not found`), false},
		"a refused resource":  {403, refusal(`User "ann" cannot watch resource "traces"`), false},
		"refused discovery":   {403, refusal(`forbidden: User "ann" cannot get path "/apis"`), false},
		"an anonymous caller": {403, refusal(`forbidden: User "system:anonymous" cannot get path "/coracle/v1/trace"`), false},
		"a proxy's refusal":   {403, "access denied", false},
		"a success":           {200, "{}", false},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
				if test.body[0] == '{' {
					out.Header().Set("Content-Type", "application/json")
				}
				out.WriteHeader(test.code)
				_, _ = fmt.Fprint(out, test.body)
			}))
			defer server.Close()
			client, err := restclient.New(&rest.Config{Host: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			err = client.Get().AbsPath("/coracle/v1/trace").Do(t.Context()).Error()
			if got := restclient.IsMissingRoute(err); got != test.missing {
				t.Errorf("IsMissingRoute(%v) is %t, want %t", err, got, test.missing)
			}
		})
	}
}
