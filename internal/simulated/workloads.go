package simulated

// Workloads returns the resources whose controllers the simulation can leave out.
func Workloads() []string {
	return []string{"deployments", "replicasets", "replicationcontrollers", "statefulsets", "daemonsets", "jobs", "cronjobs"}
}
