package audit

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	upstream "k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// These bound the text that a client chooses, who may be anybody.
const (
	longestURI  = 16 << 10
	longestText = 1024
	maxSources  = 16
)

// event has the JSON of an Event of audit.k8s.io/v1. Its times are strings, because the library's
// type encodes each through a marshaler of its own, whose result is then parsed again.
type event struct {
	Kind                     string              `json:"kind"`
	APIVersion               string              `json:"apiVersion"`
	Level                    auditinternal.Level `json:"level"`
	AuditID                  string              `json:"auditID"`
	Stage                    auditinternal.Stage `json:"stage"`
	RequestURI               string              `json:"requestURI"`
	Verb                     string              `json:"verb"`
	User                     userInfo            `json:"user"`
	ImpersonatedUser         *userInfo           `json:"impersonatedUser,omitempty"`
	SourceIPs                []string            `json:"sourceIPs,omitempty"`
	UserAgent                string              `json:"userAgent,omitempty"`
	ObjectRef                *objectRef          `json:"objectRef,omitempty"`
	ResponseStatus           *metav1.Status      `json:"responseStatus,omitempty"`
	RequestObject            json.RawMessage     `json:"requestObject,omitempty"`
	ResponseObject           json.RawMessage     `json:"responseObject,omitempty"`
	RequestReceivedTimestamp string              `json:"requestReceivedTimestamp"`
	StageTimestamp           string              `json:"stageTimestamp"`
	Annotations              map[string]string   `json:"annotations,omitempty"`
}

type userInfo struct {
	Username string              `json:"username,omitempty"`
	UID      string              `json:"uid,omitempty"`
	Groups   []string            `json:"groups,omitempty"`
	Extra    map[string][]string `json:"extra,omitempty"`
}

type objectRef struct {
	Resource        string `json:"resource,omitempty"`
	Namespace       string `json:"namespace,omitempty"`
	Name            string `json:"name,omitempty"`
	UID             string `json:"uid,omitempty"`
	APIGroup        string `json:"apiGroup,omitempty"`
	APIVersion      string `json:"apiVersion,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Subresource     string `json:"subresource,omitempty"`
}

func newEvent(
	level auditinternal.Level, stage auditinternal.Stage, id string, received time.Time, action authorizer.AttributesRecord,
) *event {
	made := &event{
		Kind: "Event", APIVersion: "audit.k8s.io/v1", Level: level, AuditID: id, Stage: stage,
		Verb: clip(action.Verb, longestText), RequestReceivedTimestamp: timestamp(received),
	}
	if action.ResourceRequest {
		made.ObjectRef = &objectRef{
			Resource: clip(action.Resource, longestText), Subresource: clip(action.Subresource, longestText),
			APIGroup: clip(action.APIGroup, longestText), APIVersion: clip(action.APIVersion, longestText),
			Namespace: clip(action.Namespace, longestText), Name: clip(action.Name, longestText),
		}
	}
	return made
}

// complete adds what only the request's body has.
func (r *objectRef) complete(sent objectRef) {
	r.Namespace = cmp.Or(r.Namespace, clip(sent.Namespace, longestText))
	r.Name = cmp.Or(r.Name, clip(sent.Name, longestText))
	r.UID, r.ResourceVersion = clip(sent.UID, longestText), clip(sent.ResourceVersion, longestText)
}

func logsStage(rule upstream.RequestAuditConfig, stage auditinternal.Stage) bool {
	return rule.Level.GreaterOrEqual(auditinternal.LevelMetadata) && !slices.Contains(rule.OmitStages, stage)
}

func timestamp(t time.Time) string { return t.UTC().Format(metav1.RFC3339Micro) }

func userOf(u user.Info) userInfo {
	if u == nil {
		return userInfo{}
	}
	return userInfo{Username: u.GetName(), UID: u.GetUID(), Groups: u.GetGroups(), Extra: u.GetExtra()}
}

// sourceIPs keeps the last of the addresses, as the very last is the connection's and a client can make up the others.
func sourceIPs(in *http.Request) []string {
	all := utilnet.SourceIPs(in)
	all = all[max(0, len(all)-maxSources):]
	addresses := make([]string, len(all))
	for i, address := range all {
		addresses[i] = address.String()
	}
	return addresses
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "...TRUNCATED"
}
