package verbs

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
)

// latest, as the revision of a token, gives up the snapshot of the earlier pages.
const latest = -1

// pageToken is the content of a continue parameter. It names no server, so any replica can take it.
type pageToken struct {
	Revision  int64  `json:"rv"`
	Start     string `json:"start"`
	Remaining int64  `json:"left,omitempty"`
	// Query is set in the token of a query, whose Start is the last path of the previous page. See queryRun.fingerprint.
	Query uint32 `json:"query,omitempty"`
	// Schema is the generation of the CRD under which a query's pages are ordered.
	Schema int64 `json:"schema,omitempty"`
}

func (p pageToken) String() string {
	data, _ := json.Marshal(p) // numbers and a string cannot fail
	return base64.RawURLEncoding.EncodeToString(data)
}

func firstPage(options internalversion.ListOptions) (pageToken, error) {
	var page pageToken
	if options.Continue == "" {
		return page, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(options.Continue)
	if err == nil {
		err = json.Unmarshal(data, &page)
	}
	if err == nil && (page.Revision == 0 || page.Start == "") {
		err = errors.New("it has no position")
	}
	if err != nil {
		return page, apierrors.NewBadRequest(fmt.Sprintf("invalid continue token: continue key is not valid: %v", err))
	}
	if options.ResourceVersion != "" && options.ResourceVersion != "0" {
		return page, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	}
	return page, nil
}
