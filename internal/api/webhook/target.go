package webhook

import (
	"fmt"
	"net"
	"net/url"
	"path"
	"strings"
)

// Target is where a webhook is: at a URL, or else at a path of a Service.
type Target struct {
	URL                   string
	Namespace, Name, Path string
	Port                  int32
	CABundle              string
}

// address has a clean path, as kube-apiserver sends it: with no double slash, which envtest can write, and no final one.
func (t Target) address() (*url.URL, error) {
	if t.URL == "" {
		host := fmt.Sprintf("%s.%s.svc:%d", t.Name, t.Namespace, t.Port)
		return &url.URL{Scheme: "https", Host: host, Path: path.Join("/", t.Path)}, nil
	}
	stated, err := url.Parse(t.URL)
	if err != nil {
		return nil, err
	}
	return &url.URL{Scheme: stated.Scheme, Host: stated.Host, Path: path.Join("/", stated.Path)}, nil
}

// isLocal reports whether the webhook runs on this machine, and so has no replicas to spread connections over.
func (t Target) isLocal() bool {
	address, err := t.address()
	return err == nil && (strings.EqualFold(address.Hostname(), "localhost") || net.ParseIP(address.Hostname()).IsLoopback())
}
