package cluster

import "fmt"

// maxNamespaceBytes is the stored size of a namespace's objects in the tables at which the simulation creates no more
// there. A count of Pods bounds nothing, since one request can ask for thousands of copies of a large template.
const maxNamespaceBytes = 256 << 20

func errFull() error {
	return fmt.Errorf("the simulation adds nothing to a namespace whose Pods, workloads, claims and slices take %d MiB",
		maxNamespaceBytes>>20)
}

func (c *Cluster) isFull(namespace string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.bytesIn[namespace] >= maxNamespaceBytes
}

// weigh counts a change in the size of an object. The caller holds mu. Objects outside any
// namespace are left out, so that the volumes of one namespace's claims cannot leave another's without.
func (c *Cluster) weigh(namespace string, growth int) {
	if namespace == "" {
		return
	}
	c.bytesIn[namespace] += growth
	if c.bytesIn[namespace] == 0 {
		delete(c.bytesIn, namespace)
	}
}
