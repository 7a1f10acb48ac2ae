package console

import (
	"context"
	"net/url"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/coracle/coracle/history"
)

// serverInfo is what the page needs before any view.
type serverInfo struct {
	Host      string `json:"host"`
	Version   string `json:"version"`
	IsCoracle bool   `json:"isCoracle"`
	// User is empty if the server does not tell.
	User string `json:"user"`
	// Namespace and ShowNamespace are as in Options.
	Namespace     string `json:"namespace"`
	ShowNamespace bool   `json:"showNamespace"`
}

func (x *call) describeServer(ctx context.Context) (*serverInfo, error) {
	release, err := fetchAs[version.Info](ctx, x.api.Get().AbsPath("/version"))
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(x.present.Host)
	if err != nil {
		return nil, err
	}
	info := &serverInfo{
		Host:      address.Host,
		Version:   release.GitVersion,
		IsCoracle: strings.HasSuffix(release.GitVersion, "+coracle"),

		Namespace:     x.console.options.Namespace,
		ShowNamespace: x.console.options.ShowNamespace,
	}
	const question = `{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`
	review, err := fetchAs[authenticationv1.SelfSubjectReview](ctx, x.api.Post().
		AbsPath("/apis/authentication.k8s.io/v1/selfsubjectreviews").
		SetHeader("Content-Type", jsonType).Body([]byte(question)))
	switch {
	case err == nil:
		info.User = review.Status.UserInfo.Username
	case kindOfError(err) != denied && kindOfError(err) != missing:
		return nil, err
	}
	return info, nil
}

// listNamespaces returns names to suggest. The page takes any other that is typed.
func (x *call) listNamespaces(ctx context.Context) ([]string, error) {
	list, err := fetchAs[metav1.PartialObjectMetadataList](ctx, x.api.Get().
		AbsPath("/api/v1/namespaces").Param("limit", "1000").SetHeader("Accept", metadataListType))
	if err != nil {
		return nil, err
	}
	names := make([]string, len(list.Items))
	for i, namespace := range list.Items {
		names[i] = namespace.Name
	}
	return names, nil
}

func (x *call) findMoment(context.Context) (*history.Point, error) {
	if x.point == nil {
		return nil, &failure{Kind: invalid, Message: "give a revision, a time, or an age such as 10m"}
	}
	return x.point, nil
}
