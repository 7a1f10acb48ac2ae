package pods

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// pullPolicyOf returns Always for a well-formed image whose tag is latest, or that has neither tag nor digest.
func pullPolicyOf(image string) corev1.PullPolicy {
	name, digest, pinned := strings.Cut(image, "@")
	latest := !pinned
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, latest = name[:colon], name[colon+1:] == "latest"
	}
	isID := len(image) == 64 && consistsOf(image, lowerHex)
	if latest && !isID && isRepository(name) && (!pinned || isDigest(digest)) {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

const lowerHex = digits + "abcdef"

func isDigest(digest string) bool {
	algorithm, hash, _ := strings.Cut(digest, ":")
	length := map[string]int{"sha256": 64, "sha384": 96, "sha512": 128}[algorithm]
	return len(hash) == length && consistsOf(hash, lowerHex)
}

// isRepository reports whether a name is a path, as the OCI distribution specification has it, after an optional host.
func isRepository(name string) bool {
	const longestPath = 255
	first, rest, nested := strings.Cut(name, "/")
	path := name
	if nested && isRegistry(first) {
		path = rest
	}
	// The official images of Docker Hub are in a folder that need not be named.
	if onHub := !nested || first == "docker.io" || first == "index.docker.io"; onHub && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	for component := range strings.SplitSeq(path, "/") {
		if !isPathComponent(component) {
			return false
		}
	}
	return len(path) <= longestPath
}

// isRegistry reports whether the first part of an image's name is a host, rather than a folder.
func isRegistry(address string) bool {
	if address != "localhost" && !strings.ContainsAny(address, ".:") && address == strings.ToLower(address) {
		return false
	}
	host := address
	if colon := strings.LastIndex(address, ":"); colon >= 0 && consistsOf(address[colon+1:], digits) {
		host = address[:colon]
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		return consistsOf(strings.ToLower(host[1:len(host)-1]), lowerHex+":")
	}
	return isHostName(host, len(host))
}

// isPathComponent allows lower-case words that are joined by a dot, by one or two underscores, or by dashes.
func isPathComponent(component string) bool {
	if !isWord(component, lowerCase+digits, "._-") {
		return false
	}
	inWord := func(r rune) bool { return !strings.ContainsRune("._-", r) }
	for joiner := range strings.FieldsFuncSeq(component, inWord) {
		if joiner != "." && joiner != "_" && joiner != "__" && !consistsOf(joiner, "-") {
			return false
		}
	}
	return true
}
