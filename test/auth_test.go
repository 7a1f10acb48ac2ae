package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/api/auth"
)

func TestServiceAccountTokens(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		core := "/api/v1/namespaces/" + c.id
		c.expect(201, "POST", core+"/serviceaccounts", "metadata: {name: robot}")
		c.expect(201, "POST", core+"/secrets", "metadata: {name: leash}")
		issue := func(spec string) string {
			return c.expect(201, "POST", core+"/serviceaccounts/robot/token", "spec: {"+spec+"}").get("status.token").Str
		}
		review := func(token, audiences string) answer {
			return c.expect(201, "POST", authenticationPath+"/tokenreviews", "spec: {token: "+token+", audiences: ["+audiences+"]}")
		}
		token := strings.TrimSpace(c.kubectl("create", "token", "robot", "-n", c.id))
		robot := c.withToken(token)
		equal(t, "the user", robot.whoAmI(),
			`["system:serviceaccount:`+c.id+`:robot",["system:serviceaccounts","system:serviceaccounts:`+c.id+`","system:authenticated"]]`)
		equal(t, "its review", review(token, "").get("status.[authenticated,audiences]").Raw, `[true,["https://kubernetes.default.svc"]]`)
		robot.expect(403, "GET", core+"/secrets", "")
		robot.expect(403, "GET", "/apis", "", "Impersonate-User: coracle-admin")
		c.kubectl("create", "rolebinding", "edit", "--clusterrole=cluster-admin", "--serviceaccount="+c.id+":robot", "-n", c.id)
		robot.once(func(got answer) bool { return got.code == 200 }, "GET", core+"/secrets", "")
		robot.expect(200, "GET", "/apis", "", "Impersonate-User: system:serviceaccount:"+c.id+":other")
		robot.expect(403, "GET", "/apis", "", "Impersonate-User: system:serviceaccount:"+c.id+":other", "Impersonate-Group: system:masters")
		c.withToken(token[:len(token)-8]+"AAAAAAAA").expect(401, "GET", "/apis", "")

		foreign := issue("audiences: [vault]")
		c.withToken(foreign).expect(401, "GET", "/apis", "")
		equal(t, "for its audience", review(foreign, "other, vault").get("status.[authenticated,audiences]").Raw, `[true,["vault"]]`)
		contains(t, review(foreign, "other").get("status.error").Str, `token audiences ["vault"] is invalid for the target audiences ["other"]`)

		bound := c.withToken(issue("boundObjectRef: {apiVersion: v1, kind: Secret, name: leash}"))
		bound.expect(200, "GET", "/apis", "")
		c.expect(200, "DELETE", core+"/secrets/leash", "")
		bound.once(func(got answer) bool { return got.code == 401 }, "GET", "/apis", "")
		c.expect(200, "DELETE", core+"/serviceaccounts/robot", "")
		c.expect(201, "POST", core+"/serviceaccounts", "metadata: {name: robot}")
		robot.once(func(got answer) bool { return got.code == 401 }, "GET", "/apis", "")
	})
}

func TestTokenFileAndClientAuthority(t *testing.T) {
	t.Parallel()
	dir, authority := t.TempDir(), must(auth.NewAuthority())(t)
	config := coracle.Config{TokenFile: filepath.Join(dir, "tokens.csv"), ClientCAFile: filepath.Join(dir, "ca.crt")}
	check(t, os.WriteFile(config.TokenFile, []byte("\ufeffs3cret,ann,1,\"a, b\"\r\n# a comment\r\n\r\nother, bo, 2\r\n"), 0o600))
	check(t, os.WriteFile(config.ClientCAFile, authority.PEM, 0o600))
	_, c := ownServer(t, config)
	equal(t, "the first token", c.withToken("s3cret").whoAmI(), `["ann",["a","b","system:authenticated"]]`)
	equal(t, "the second", c.withToken("other").whoAmI(), `["bo",["system:authenticated"]]`)
	c.withToken("s3cre").expect(401, "GET", "/apis", "")
	pair := must(authority.Client("cy", "crew"))(t)
	certified := c.as(func(config *rest.Config) { config.CertData, config.KeyData = pair.Certificate, pair.Key })
	equal(t, "a certificate", certified.whoAmI(), `["cy",["crew","system:authenticated"]]`)
	for _, path := range []string{"/api/v1/namespaces", "/api/v1/watch/secrets", "/metrics", "/", "/healthz/ping", crdsPath} {
		certified.expect(403, "GET", path, "")
	}

	for content, problem := range map[string]string{"s3cret,ann\n": "line 1: want token,user,uid", "s3cret,a,1\ns3cret,b,2\n": "line 2: an earlier line", "s3cret,a,1,x,y\n": "double quotes"} {
		check(t, os.WriteFile(config.TokenFile, []byte(content), 0o600))
		if _, err := coracle.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), problem) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: want an error with %q and without the token, got %v", content, problem, err)
		}
	}
}
