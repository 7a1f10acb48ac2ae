package audit

import (
	"crypto/sha256"
	"fmt"
)

// SessionHeader has a value that kubectl chooses once for each run, and sends with all of that run's requests.
const SessionHeader = "Kubectl-Session"

// In the text of a UUID, the version is at versionIndex, and the first half ends at halfLength.
const versionIndex, halfLength, uuidLength = 14, 18, 36

// newSessionID returns a UUID of version 8, whose first half is a hash of the session and whose second is random.
// Every change is stored with its request's ID, so the log tells which changes one run has made at no cost in space.
func newSessionID(session string) string {
	hash := sha256.Sum256([]byte(session))
	return fmt.Sprintf("%x-%x-8%x%x", hash[:4], hash[4:6], hash[6]&0x0f, hash[7:8]) + newID()[halfLength:]
}

// SessionOf returns what the IDs of all requests of one session have in common. It is empty for an ID with no session.
func SessionOf(id string) string {
	if len(id) != uuidLength || id[versionIndex] != '8' || id[halfLength] != '-' {
		return ""
	}
	return id[:halfLength]
}
