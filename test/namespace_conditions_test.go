package test

import (
	"fmt"
	"net"
	"testing"
)

func TestANamespaceSaysThatADeadWebhookKeepsIt(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		const webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
		name := c.id + "-kept"
		namespace := "/api/v1/namespaces/" + name
		c.createNamespace(name)
		for _, path := range []string{"/configmaps", "/secrets"} {
			c.expect(201, "POST", namespace+path, `{"metadata":{"name":"refused"}}`)
		}
		c.expect(201, "POST", namespace+"/serviceaccounts", `{"metadata":{"name":"held","finalizers":["a.io/hold"]}}`)

		closed := must(net.Listen("tcp", "127.0.0.1:0"))(t)
		check(t, closed.Close())
		c.expect(201, "POST", webhooks, fmt.Sprintf(`{"metadata":{"name":%[1]q},"webhooks":[{
			"name":"dead.example.com","admissionReviewVersions":["v1"],"sideEffects":"None",
			"clientConfig":{"url":"https://%[2]s/"},
			"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":%[1]q}},
			"rules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["configmaps","secrets"]}]
		}]}`, name, closed.Addr()))
		eventually(t, "the webhook is in force", func() bool {
			return c.do("DELETE", namespace+"/secrets/refused?dryRun=All", "").code == 500
		})

		awaitReasons := func(reasons string) (found answer) {
			eventually(t, "the reasons are "+reasons, func() bool {
				found = c.expect(200, "GET", namespace, "")
				return found.get("status.conditions.#.reason").Raw == `["ResourcesDiscovered","ParsedGroupVersions",`+reasons+`]`
			})
			return found
		}
		c.expect(200, "DELETE", namespace, "")
		kept := awaitReasons(`"ContentDeletionFailed","SomeResourcesRemain","SomeFinalizersRemain"`)
		equal(t, "statuses", kept.get("status.conditions.#.status").Raw, `["False","False","True","True","True"]`)
		contains(t, kept.get("status.conditions.2.message").Str, "Failed to delete all resource types, 2 remaining: "+
			`Internal error occurred: failed calling webhook "dead.example.com": failed to call webhook: `)
		equal(t, "what remains", kept.get("status.conditions.3.message").Str,
			"Some resources are remaining: serviceaccounts. has 1 resource instances")

		c.expect(200, "DELETE", webhooks+"/"+name, "")
		awaitReasons(`"ContentDeleted","SomeResourcesRemain","SomeFinalizersRemain"`)
		c.expect(200, "PUT", namespace+"/serviceaccounts/held", `{"metadata":{"name":"held"}}`)
		c.awaitGone(namespace)
	})
}
