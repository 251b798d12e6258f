package standin

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
)

// Key is a key pair whose private half never leaves memory.
type Key struct {
	// Public is the PEM text, as Salt sends it.
	Public  string
	private *rsa.PrivateKey
}

// NewKey makes a key pair. It is short, because it guards nothing and the demo should start at once.
func NewKey() (Key, error) {
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		return Key{}, err
	}
	der, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	return Key{
		Public:  strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))),
		private: private,
	}, err
}
