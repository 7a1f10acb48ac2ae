package kubeconfig

import (
	"os"
	"slices"
	"strings"
)

// Environ returns this process's environment for a child that must reach only the server of a kubeconfig.
func Environ(path string) []string {
	return append(slices.DeleteFunc(os.Environ(), leadsElsewhere), "KUBECONFIG="+path)
}

// leadsElsewhere reports whether clients let a variable override the kubeconfig. Helm's name a server, a context or
// credentials. The others make a client in a Pod, as many CI jobs are, use the Pod's own cluster.
func leadsElsewhere(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "HELM_KUBE") || strings.HasPrefix(name, "KUBERNETES_SERVICE_") || name == "KUBERNETES_MASTER"
}
