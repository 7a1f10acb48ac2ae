package test

import (
	"fmt"

	"k8s.io/client-go/rest"
)

// as returns a client of the same server with other credentials.
func (c *client) as(change func(*rest.Config)) *client {
	config := rest.AnonymousClientConfig(c.config)
	change(config)
	other := must(newServer(c.name, config, ""))(c.t).client(c.t)
	other.id = c.id
	return other
}

// withToken returns a client with no credential but a token. With an empty one, it is anonymous.
func (c *client) withToken(token string) *client {
	return c.as(func(config *rest.Config) { config.BearerToken = token })
}

func (c *client) whoAmI() string {
	c.t.Helper()
	return c.expect(201, "POST", authenticationPath+"/selfsubjectreviews", "{}").get("status.userInfo.[username,groups]").Raw
}

func (c *client) withRESTConfig(given *rest.Config) *client {
	return c.as(func(config *rest.Config) { *config = *given })
}

// atReplica returns a client with the same credentials for the server of another.
func (c *client) atReplica(other *client) *client {
	return c.as(func(config *rest.Config) {
		*config = *c.config
		config.Host = other.config.Host
	})
}

// allow gives a user rules in a namespace, or in all if that is empty.
func (c *client) allow(namespace, user, rules string) {
	c.t.Helper()
	prefix, role := rbacPath+"/namespaces/"+namespace+"/", "Role"
	if namespace == "" {
		prefix, role = rbacPath+"/cluster", "ClusterRole"
	}
	name := c.expect(201, "POST", prefix+"roles", "{metadata: {generateName: allow-}, rules: ["+rules+"]}").get("metadata.name").Str
	c.expect(201, "POST", prefix+"rolebindings",
		fmt.Sprintf("{metadata: {name: %s}, roleRef: {kind: %s, name: %[1]s}, subjects: [{kind: User, name: %[3]s}]}", name, role, user))
}

// grant binds a ClusterRole to a user in one namespace, and waits until it holds.
func (c *client) grant(namespace, user, role string) {
	c.t.Helper()
	c.expect(201, "POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/"+namespace+"/rolebindings",
		fmt.Sprintf("{metadata: {name: %s-%s}, roleRef: {kind: ClusterRole, name: %[2]s}, subjects: [{kind: User, name: %[1]s}]}", user, role))
	c.once(func(got answer) bool { return got.code == 200 }, "GET", "/api/v1/namespaces/"+namespace+"/configmaps", "", "Impersonate-User: "+user)
}
