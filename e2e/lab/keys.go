//go:build linux

package lab

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"sync"
)

// KeyState is what a master thinks of a minion's key.
type KeyState string

// The states of a key. A master files an Unknown key as pending when it sees it.
const (
	Accepted KeyState = "accepted"
	Pending  KeyState = "pending"
	Rejected KeyState = "rejected"
	Unknown  KeyState = "unknown"
)

var keyFolders = map[KeyState]string{Accepted: "minions", Pending: "minions_pre", Rejected: "minions_rejected"}

type keyPair struct{ private, public string }

// keyPairs are made once a process, which spares every daemon the making of its own.
var keyPairs sync.Map

// SetKey files the minion's key on the master, as salt-key does. It counts from the next sign-in.
func (m *Master) SetKey(minion *Minion, state KeyState) {
	for candidate, folder := range keyFolders {
		path := filepath.Join(m.pkiDir(), folder, minion.ID)
		if candidate == state {
			m.lab.write(path, m.lab.keyPair(minion.keyOwner()).public, 0o644)
		} else {
			m.lab.must(os.RemoveAll(path))
		}
	}
}

func (m *Master) installKeys() {
	owner := "masters"
	if m.spec.ForeignKey {
		owner = "foreign " + m.ID
	}
	m.installPair("master", m.lab.keyPair(owner))
	if m.spec.Signing {
		m.installPair("master_sign", m.lab.keyPair("signing"))
	}
}

func (m *Minion) installKeys() {
	m.installPair("minion", m.lab.keyPair(m.ID))
	if m.spec.Signing {
		m.lab.write(filepath.Join(m.pkiDir(), "master_sign.pub"), m.lab.keyPair("signing").public, 0o644)
	}
}

func (d *Daemon) installPair(name string, pair keyPair) {
	d.lab.write(filepath.Join(d.pkiDir(), name+".pem"), pair.private, 0o400)
	d.lab.write(filepath.Join(d.pkiDir(), name+".pub"), pair.public, 0o644)
}

func (d *Daemon) pkiDir() string {
	return filepath.Join(d.ConfigDir, "pki", d.role)
}

func (l *Lab) keyPair(owner string) keyPair {
	pair, ok := keyPairs.Load(owner)
	if !ok {
		pair, _ = keyPairs.LoadOrStore(owner, l.newKeyPair())
	}
	return pair.(keyPair)
}

func (l *Lab) newKeyPair() keyPair {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	l.must(err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	l.must(err)
	return keyPair{
		private: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY",
			Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		public: string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
	}
}
