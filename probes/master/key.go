package master

import (
	"crypto"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"saltlink/internal/list"
	"saltlink/probes/internal/host"
	"saltlink/probes/internal/wire"
)

const maxKeyFile = 16 << 10

var (
	signingHashes    = map[string]crypto.Hash{"PKCS1v15-SHA1": crypto.SHA1, "PKCS1v15-SHA224": crypto.SHA224}
	encryptionHashes = map[string]crypto.Hash{"OAEP-SHA1": crypto.SHA1, "OAEP-SHA224": crypto.SHA224}

	errNotAKey = errors.New("not an RSA public key")
)

// publicKey is a key with its PEM text, which is what Salt compares, signs and fingerprints.
type publicKey struct {
	text string
	rsa  *rsa.PublicKey
}

// readKey fails for anything but a public key, so nothing else that a path leads to can be sent to a master.
func readKey(path string) (publicKey, error) {
	text, err := host.ReadStart(path, maxKeyFile)
	if err != nil && !errors.Is(err, host.ErrIrregular) {
		return publicKey{}, err
	}
	key, err := parseKey(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if err != nil {
		return key, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func parseKey(text string) (publicKey, error) {
	block, _ := pem.Decode([]byte(cleanKey(text)))
	if block == nil || strings.Count(text, "-----BEGIN") != 1 {
		return publicKey{}, errNotAKey
	}
	if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
		return publicKey{text, key}, nil
	}
	parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
	if key, ok := parsed.(*rsa.PublicKey); ok {
		return publicKey{text, key}, nil
	}
	return publicKey{}, errNotAKey
}

// cleanKey is the form in which Salt sends and compares keys.
func cleanKey(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSpace(text))
}

// finger is the hash of the lines between the PEM's first and last, as master_finger holds it.
// It is empty if there is no key or no such hash.
func (k publicKey) finger(hashType string) string {
	hash, known := wire.Hashes[hashType]
	if !known || k.rsa == nil {
		return ""
	}
	lines := slices.Collect(strings.Lines(cleanKey(k.text)))
	lines = list.Where(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	return fingerOf(hash, strings.Join(lines[1:len(lines)-1], ""))
}

// fileFingers are what the salt-key of 3008 prints: it hashes the whole file, which may end in a newline.
func (k publicKey) fileFingers(hashType string) []string {
	hash, known := wire.Hashes[hashType]
	if !known || k.rsa == nil {
		return nil
	}
	text := cleanKey(k.text)
	return []string{fingerOf(hash, text), fingerOf(hash, text+"\n")}
}

func fingerOf(hash crypto.Hash, text string) string {
	return strings.ReplaceAll(fmt.Sprintf("% x", wire.Digest(hash, []byte(text))), " ", ":")
}

func (k publicKey) signed(hash crypto.Hash, message, signature []byte) bool {
	return k.rsa != nil && rsa.VerifyPKCS1v15(k.rsa, hash, wire.Digest(hash, message), signature) == nil
}

// FingerOfFile gives the SHA-256 fingerprint of a public key, as master_finger holds it. Any other file has none.
func FingerOfFile(path string) string {
	key, _ := readKey(path)
	return key.finger("sha256")
}
