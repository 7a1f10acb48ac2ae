// Package seal encrypts stored values with XChaCha20-Poly1305, under the keys of a key file.
//
// A sealed value is a magic number, the ID of its key, a random nonce, the ciphertext and a tag.
// The nonce has 192 bits, so one key can seal any number of values, on any number of servers.
package seal

import (
	"bytes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	// magic starts with a zero byte, as no JSON or PEM does.
	magic   = "\x00cs1"
	idSize  = 4
	keySize = chacha20poly1305.KeySize

	// HeaderSize is how much of a value KeyOf needs.
	HeaderSize = len(magic) + idSize
	// Overhead is what sealing adds to the size of a value.
	Overhead = HeaderSize + chacha20poly1305.NonceSizeX + chacha20poly1305.Overhead
)

// ErrNotAuthentic refuses a value that has been changed, or that was sealed for another place.
var ErrNotAuthentic = errors.New("the encrypted value fails authentication")

// Is reports whether a value is sealed.
func Is(value []byte) bool { return len(value) >= HeaderSize && string(value[:len(magic)]) == magic }

// KeyOf returns the ID of the key that has sealed a value. It is empty for a value in the clear.
func KeyOf(value []byte) string {
	if !Is(value) {
		return ""
	}
	return hex.EncodeToString(value[len(magic):HeaderSize])
}

// Key is one key of a key file.
type Key struct {
	// ID names the key in the store and in messages. It reveals nothing of the key.
	ID string
	// Line is where the file has the key, counting from 1.
	Line int

	header []byte
	aead   cipher.AEAD
}

// newKey derives the cipher's key and the ID apart, so that neither tells anything of the other.
func newKey(secret []byte, line int) (*Key, error) {
	derived, err := hkdf.Key(sha256.New, secret, nil, "coracle encryption at rest", keySize+idSize)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.NewX(derived[:keySize])
	if err != nil {
		return nil, err
	}
	header := append([]byte(magic), derived[keySize:]...)
	return &Key{ID: KeyOf(header), Line: line, header: header, aead: aead}, nil
}

// Seal encrypts a value so that it opens only for the same place, which is authenticated but not stored.
func (k *Key) Seal(value, place []byte) []byte {
	sealed := make([]byte, HeaderSize+k.aead.NonceSize(), Overhead+len(value))
	copy(sealed, k.header)
	nonce := sealed[HeaderSize:]
	_, _ = rand.Read(nonce) // it never fails
	return k.aead.Seal(sealed, nonce, value, place)
}

// Open is the reverse of Seal. Its only error is ErrNotAuthentic.
func (k *Key) Open(sealed, place []byte) ([]byte, error) {
	if len(sealed) < Overhead || !bytes.HasPrefix(sealed, k.header) {
		return nil, ErrNotAuthentic
	}
	nonceEnd := HeaderSize + k.aead.NonceSize()
	value, err := k.aead.Open(nil, sealed[HeaderSize:nonceEnd], sealed[nonceEnd:], place)
	if err != nil {
		return nil, ErrNotAuthentic
	}
	return value, nil
}
