package test

import (
	"fmt"
	"testing"
)

// A dry run allocates nothing, so the comparison in test/parity does not reach these rules.
func TestRealWritesAllocateNodePortsAsTheReferenceDoes(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		services := "/api/v1/namespaces/" + c.id + "/services"
		service := func(spec string, args ...any) string {
			return `{metadata: {name: s}, spec: {` + fmt.Sprintf(spec, args...) + `}}`
		}
		const local = "type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 53}]"
		c.expect(500, "POST", services, service(local+", healthCheckNodePort: 80"))
		c.expect(422, "POST", services, service("type: NodePort, ports: [{port: 53, nodePort: 80}]"))

		created := c.expect(201, "POST", services, service(local))
		port, healthCheck := created.get("spec.ports.0.nodePort").Int(), created.get("spec.healthCheckNodePort").Int()
		refusal := c.expect(422, "PUT", services+"/s",
			service("type: NodePort, ports: [{port: 53, nodePort: %d}]", healthCheck))
		contains(t, refusal.get("message").Str, "provided port is already allocated")

		grown := c.expect(200, "PUT", services+"/s",
			service("type: NodePort, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]"))
		equal(t, "the first node port", grown.get("spec.ports.0.nodePort").Int(), port)
		equal(t, "a later port shares it", grown.get("spec.ports.1.nodePort").Int() == port, false)

		released := c.expect(200, "PUT", services+"/s",
			service("type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{name: a, port: 53}]"))
		equal(t, "a node port remains", released.get("spec.ports.0.nodePort").Exists(), false)
	})
}
