package verbs

import (
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PastRevision returns the revision whose state a list shows, or from which a watch replays
// changes. It is 0 if the request is for the present, or has options that the verb will refuse.
func PastRevision(options internalversion.ListOptions) int64 {
	revision, _ := parseRevision(options.ResourceVersion)
	if options.Watch {
		if options.SendInitialEvents != nil && *options.SendInitialEvents {
			return 0
		}
		return revision
	}
	if page, _ := firstPage(options); page.Revision > 0 {
		return page.Revision
	}
	match := options.ResourceVersionMatch
	if match == metav1.ResourceVersionMatchExact || (match == "" && options.Limit > 0) {
		return revision
	}
	return 0
}
