package master

import (
	"crypto"
	_ "crypto/md5" // These register the hashes that Salt's options can name.
	"crypto/rsa"
	_ "crypto/sha1" // As above.
	_ "crypto/sha256"
	_ "crypto/sha512"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const maxKeyFile = 16 << 10

var (
	fingerHashes = map[string]crypto.Hash{
		"": crypto.SHA256, "md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256,
		"sha384": crypto.SHA384, "sha512": crypto.SHA512,
	}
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
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // Opening a FIFO would block.
		return publicKey{}, fmt.Errorf("%s: %w", path, errNotAKey)
	}
	f, err := os.Open(path)
	if err != nil {
		return publicKey{}, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxKeyFile))
	if err != nil {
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

// finger is the hash of the lines between the PEM's first and last, as salt-key prints it.
// It is empty if there is no key or no such hash.
func (k publicKey) finger(hashType string) string {
	hash, known := fingerHashes[hashType]
	if !known || k.rsa == nil {
		return ""
	}
	var lines []string
	for line := range strings.Lines(cleanKey(k.text)) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", digest(hash, []byte(strings.Join(lines[1:len(lines)-1], "")))), " ",
		":")
}

func (k publicKey) signed(hash crypto.Hash, message, signature []byte) bool {
	return k.rsa != nil && rsa.VerifyPKCS1v15(k.rsa, hash, digest(hash, message), signature) == nil
}

func digest(hash crypto.Hash, message []byte) []byte {
	h := hash.New()
	h.Write(message)
	return h.Sum(nil)
}
