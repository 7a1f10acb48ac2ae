package restclient

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// IsMissingRoute reports whether a request to a route under /coracle/v1 has failed because the server lacks the route,
// as kube-apiserver and earlier releases of Coracle do. Such a server takes the URL for a path that names no resource.
// It answers with a 404 that is not a Status or, if the user is no administrator, refuses the path.
// Coracle refuses the path of a route that it has only to an anonymous caller.
func IsMissingRoute(err error) bool {
	if apierrors.IsForbidden(err) {
		message := err.Error()
		return strings.Contains(message, `path "/coracle/v1/`) && !strings.Contains(message, `User "system:anonymous"`)
	}
	return apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err)
}
