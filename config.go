package coracle

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/trace"
)

// The values of [Config.Store].
const (
	// SQLite keeps the objects in one file in [Config.DataDir].
	SQLite = "sqlite"
	// Memory keeps the objects until the server stops.
	Memory = "memory"
)

// NoHistory is the [Config.History] that keeps none.
const NoHistory time.Duration = -1

// Config describes a server. The zero value is one in memory, on a free loopback port.
type Config struct {
	// DataDir is the server's folder, which is made if need be. It gets the
	// SQLite database, and a file named kubeconfig once the server is ready.
	// Only one server at a time can use it.
	DataDir string
	// Store is [SQLite], [Memory], or the postgres:// URL of a database, which any
	// number of servers can share. The default is SQLite if DataDir is set, unless that folder was last
	// used with PostgreSQL: then Start fails until a store is named.
	Store string

	// EncryptionKeyFile turns on encryption at rest, for Secrets, their history and the server's credentials. It has one
	// base64 key of 32 bytes to a line, and the first writes. The line "none" in first place turns encryption off again.
	// Start rewrites what the store has from before, and fails if the file lacks a key that the store needs.
	EncryptionKeyFile string
	// EncryptedResources are further resources to encrypt, such as "configmaps" or "widgets.example.com", or "*" for all.
	// The store remembers them until they are given with a minus sign, as in "-configmaps".
	EncryptedResources []string

	// Listen is the host and port to serve on. The default is 127.0.0.1:0, where 0 picks a free port.
	Listen string
	// Hosts are further names or addresses by which clients reach the server, for its generated certificate.
	Hosts []string
	// TLSCertFile and TLSKeyFile hold, in PEM, a certificate to serve in place of the generated one.
	TLSCertFile, TLSKeyFile string

	// ClientCAFile holds, in PEM, further authorities whose client certificates name users.
	ClientCAFile string
	// TokenFile lists bearer tokens, one to a line: token,user,uid,"group,group".
	TokenFile string
	// TokenIssuer is the issuer of service-account tokens, and the audience that
	// the server accepts. The default is https://kubernetes.default.svc.
	TokenIssuer string
	// TokenKeysURL is the https:// URL that OIDC discovery gives for the keys of those tokens. The default is the server's own.
	TokenKeysURL string
	// OIDC, if set, is an OpenID Connect provider whose ID tokens name users.
	OIDC OIDC
	// AuthenticationConfigFile holds an AuthenticationConfiguration of apiserver.config.k8s.io, with any number of
	// such providers and the settings for anonymous requests. It is read again when it changes.
	AuthenticationConfigFile string
	// DisableAnonymous refuses every request that has no credentials, health checks included.
	DisableAnonymous bool
	// RestrictProtection requires the RBAC verb "protect" to set or remove the annotation
	// coracle.dev/protect. The role admin has that verb, and edit does not.
	RestrictProtection bool

	// KubernetesVersion is the release to stand for, from "1.34" to "1.37", which is the default.
	// It sets the version that is reported, the kinds that are served, their fields and their rules.
	KubernetesVersion string
	// FeatureGates turns on or off, by kube-apiserver's names, the gates that guard fields and rules of built-in kinds.
	// A field whose gate is off is dropped from a write, unless the stored object has it.
	FeatureGates map[string]bool
	// RuntimeConfig turns built-in APIs off, by the keys of kube-apiserver's --runtime-config,
	// such as "batch/v1" or "batch/v1/cronjobs". A narrower key can turn a part on again.
	RuntimeConfig map[string]bool
	// EnableAdmissionPlugins and DisableAdmissionPlugins change which admission plugins run, by kube-apiserver's names.
	// The default is kube-apiserver's, without ServiceAccount.
	EnableAdmissionPlugins, DisableAdmissionPlugins []string
	// StrictApply makes a server-side apply fail where kube-apiserver's does: across versions of a CRD whose
	// schemas differ, and if managedFields name a version that has been removed. By default both work.
	StrictApply bool
	// Warnings are sent with every answer to an authenticated client.
	Warnings []string

	// WebhookAddresses tells where the Services of webhooks listen: "namespace/name"
	// to "host:port". Any other Service is reached through its EndpointSlices.
	WebhookAddresses map[string]string
	// ServiceRange holds the cluster IPs of Services. The default is 10.0.0.0/16.
	ServiceRange netip.Prefix
	// SecondaryServiceRange, if set, holds those of the other IP family, which allows dual-stack Services.
	SecondaryServiceRange netip.Prefix
	// NodePortRange holds the node ports of Services. The default is 30000 to 32767.
	NodePortRange utilnet.PortRange
	// EventLifetime is how long an Event is kept after its last write. The default is an hour.
	EventLifetime time.Duration
	// KeepGarbage turns off garbage collection, the emptying of deleted namespaces, the signing
	// of certificate requests and the counting of what ResourceQuotas limit, as envtest has none of them.
	KeepGarbage bool

	// Simulate makes the server behave as a cluster with three Nodes: workloads get Pods, which are scheduled and become
	// ready, Jobs finish, and claims are bound. No container runs. The annotation coracle.dev/simulate makes a Pod fail.
	Simulate bool
	// SimulateRules choose the outcomes of Pods that lack that annotation. Each is SELECTOR=OUTCOME,
	// such as "image=nginx=crash" or "app=web=fail after 2s". The first that selects a Pod counts.
	SimulateRules []string
	// SimulateWithout names the workloads that the simulation leaves to another controller: deployments,
	// replicasets, replicationcontrollers, statefulsets, daemonsets, jobs or cronjobs.
	SimulateWithout []string

	// Apply lists manifests to apply before Start returns: files, folders, or "-" for Stdin.
	// A folder with a kustomization is built. The files that are skipped in a folder are logged.
	Apply []string
	// Stdin is what the path "-" reads.
	Stdin io.Reader

	// CacheBytes bounds the memory that holds objects and their recent changes. What does not fit is read from the
	// store. CRDs, RBAC, namespaces and admission's configuration are always held besides. The default is 256 MiB.
	CacheBytes int64

	// DisableFastPaths leaves to the Kubernetes libraries all the work that the server otherwise does with faster
	// code of its own. The answers are the same, so it serves to rule out that code as the cause of a fault.
	DisableFastPaths bool

	// MaxRequestBytes bounds a request's body and a stored object. The default is 3 MiB.
	MaxRequestBytes int64
	// MaxInFlight bounds the requests being served at once, other than watches. The default is 600.
	// system:masters has that many to itself, other users share three quarters as many, and Leases have a
	// quarter. No user gets more than half, and requests beyond a user's share wait in a short queue.
	MaxInFlight int
	// MaxWatchesPerUser bounds the open watches of each user outside system:masters. The default is 5,000.
	MaxWatchesPerUser int
	// MaxQueryCost bounds the work of one query, in units of about one small object that it reads.
	// The default is 2,000,000.
	MaxQueryCost int64
	// WatchWindow is how far back a watch can resume and a list can be paged. The default is 5 minutes.
	WatchWindow time.Duration

	// History is how long the earlier states of objects are kept, for history and undo.
	// The default is 24 hours. [NoHistory] keeps only what watches need.
	History time.Duration
	// HistoryBytes bounds their size; the oldest go first. The default is 1 GiB, or 256 MiB in memory.
	HistoryBytes int64

	// AuditLog, if it has a path, keeps a log of the requests and of the server's own changes.
	AuditLog AuditLog
	// Trace, if set, is called with each request just before its answer is sent, and with each step of an undo or a
	// transaction. Calls are concurrent, and hold up their requests. The slices of a request must not be modified.
	Trace func(trace.Request)

	// Logger gets the server's warnings and errors, and each request if it takes the debug level at the start.
	// The default discards them.
	Logger *slog.Logger
}

// withDefaults fills in the defaults, and refuses what cannot work.
func (c Config) withDefaults() (Config, error) {
	const minWatchWindow = 100 * time.Millisecond
	if c.DataDir != "" {
		c.Store = cmp.Or(c.Store, SQLite)
	}
	c.Store = cmp.Or(c.Store, Memory)
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	c.MaxRequestBytes = cmp.Or(c.MaxRequestBytes, 3<<20)
	c.CacheBytes = cmp.Or(c.CacheBytes, 256<<20)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, 600)
	c.MaxWatchesPerUser = cmp.Or(c.MaxWatchesPerUser, 5000)
	c.MaxQueryCost = cmp.Or(c.MaxQueryCost, 2_000_000)
	c.WatchWindow = cmp.Or(c.WatchWindow, 5*time.Minute)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.TokenIssuer = cmp.Or(c.TokenIssuer, "https://kubernetes.default.svc")
	c.WebhookAddresses = maps.Clone(c.WebhookAddresses)
	c.ServiceRange = cmp.Or(c.ServiceRange, netip.PrefixFrom(netip.AddrFrom4([4]byte{10}), 16)).Masked()
	c.SecondaryServiceRange = c.SecondaryServiceRange.Masked()
	c.NodePortRange = cmp.Or(c.NodePortRange, utilnet.PortRange{Base: 30000, Size: 2768})
	if c.NodePortRange.Base == 0 { // kube-apiserver takes such a range, and 0 is no port
		c.NodePortRange = utilnet.PortRange{Base: 1, Size: c.NodePortRange.Size - 1}
	}
	c.Warnings = slices.Clone(c.Warnings)
	c.EventLifetime = cmp.Or(c.EventLifetime, time.Hour)
	c.History = cmp.Or(c.History, 24*time.Hour)
	if c.Store == Memory {
		c.HistoryBytes = cmp.Or(c.HistoryBytes, 256<<20)
	}
	c.HistoryBytes = cmp.Or(c.HistoryBytes, 1<<30)
	switch {
	case c.History < NoHistory || c.HistoryBytes < 0:
		return c, fmt.Errorf("history needs a positive time and size, not %v and %d bytes", c.History, c.HistoryBytes)
	case c.Store != SQLite && c.Store != Memory && !postgres.IsURL(c.Store):
		return c, fmt.Errorf("there is no store %q; use %s, %s or a postgres:// URL", firstWord(c.Store), SQLite, Memory)
	case c.Store == SQLite && c.DataDir == "":
		return c, errors.New("the SQLite store needs a data folder")
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return c, errors.New("a certificate of your own needs both its file and its key's")
	case c.MaxRequestBytes < 0 || c.MaxRequestBytes > maxValueBytes:
		return c, fmt.Errorf("the request size limit must be between 1 and %d bytes, not %d", maxValueBytes, c.MaxRequestBytes)
	case c.CacheBytes < 0:
		return c, fmt.Errorf("the cache size must be positive, not %d bytes", c.CacheBytes)
	case c.MaxInFlight < 0:
		return c, fmt.Errorf("the limit of requests in flight must be positive, not %d", c.MaxInFlight)
	case c.MaxQueryCost < 0:
		return c, fmt.Errorf("the cost limit of a query must be positive, not %d", c.MaxQueryCost)
	case c.MaxWatchesPerUser < 0:
		return c, fmt.Errorf("the limit of watches for each user must be positive, not %d", c.MaxWatchesPerUser)
	case c.WatchWindow < minWatchWindow:
		return c, fmt.Errorf("the watch window must be at least %v, not %v", minWatchWindow, c.WatchWindow)
	case c.EventLifetime < 0:
		return c, fmt.Errorf("the lifetime of Events must be positive, not %v", c.EventLifetime)
	}
	_, unknownAPI := c.api()
	return c, errors.Join(unknownAPI, c.admissionPlugins().Check(), c.checkServiceRanges(),
		checkEncryptedResources(c.EncryptionKeyFile, c.EncryptedResources), checkTokenKeysURL(c.TokenKeysURL),
		c.AuditLog.check(), checkHosts(c.Hosts), checkWebhookAddresses(c.WebhookAddresses))
}

func (c Config) api() (release.API, error) {
	return release.NewAPI(c.KubernetesVersion, c.FeatureGates)
}

func (c Config) checkServiceRanges() error {
	if ports := c.NodePortRange; ports.Base < 1 || ports.Size < 1 || ports.Size > 1<<16-ports.Base {
		return fmt.Errorf("the node port range must lie within 1-65535, which %v does not", ports)
	}
	ranges := []netip.Prefix{c.ServiceRange}
	if c.SecondaryServiceRange.IsValid() {
		ranges = append(ranges, c.SecondaryServiceRange)
	}
	for _, within := range ranges {
		if within.Addr().BitLen()-within.Bits() < 3 {
			return fmt.Errorf("the Service range must have at least 8 addresses, which %v has not", within)
		}
	}
	if len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4() {
		return fmt.Errorf("the two Service ranges must be of different IP families, which %v and %v are not", ranges[0], ranges[1])
	}
	return nil
}

// firstWord leaves out the rest of a store's address, which may hold a password.
func firstWord(address string) string {
	if end := strings.IndexAny(address, ":=@ "); end >= 0 {
		return address[:end]
	}
	return address
}

func checkWebhookAddresses(addresses map[string]string) error {
	for service, address := range addresses {
		namespace, name, _ := strings.Cut(service, "/")
		host, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || namespace == "" || name == "" || host == "" {
			return fmt.Errorf("a webhook address must take namespace/name to host:port, not %q to %q", service, address)
		}
	}
	return nil
}

// maxValueBytes stays below the largest value that SQLite stores, which is 10⁹ bytes.
const maxValueBytes = 512 << 20

func checkTokenKeysURL(address string) error {
	parsed, err := url.Parse(address)
	if address != "" && (err != nil || parsed.Scheme != "https" || parsed.Host == "") {
		return fmt.Errorf("the address of the service-account keys must be an https:// URL, not %q", address)
	}
	return nil
}

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		name := strings.TrimPrefix(strings.ToLower(host), "*.")
		if net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%q is neither a host name nor an IP address; leave out any scheme and port", host)
		}
	}
	return nil
}
