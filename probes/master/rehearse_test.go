package master

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"saltlink/probes/internal/wire"
	"strings"
	"testing"
)

type keyPair struct {
	*rsa.PrivateKey
	text string // with a final newline
}

func newPair() keyPair {
	key, _ := rsa.GenerateKey(rand.Reader, 1024)
	der, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	return keyPair{key, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))}
}

func (k keyPair) sign(message []byte) []byte {
	signature, _ := rsa.SignPKCS1v15(nil, k.PrivateKey, crypto.SHA1, wire.Digest(crypto.SHA1, message))
	return signature
}

var own, usual, foreign, signer = newPair(), newPair(), newPair(), newPair()

// signs answers a sign-in with fields, signed by key.
func signs(key keyPair, fields map[string]any) answerer {
	return func(r request) any {
		all := map[string]any{"nonce": r.Load["nonce"]}
		for name, value := range fields {
			all[name] = value
		}
		load := pack(all)
		return map[string]any{"enc": "clear", "load": string(load), "sig": key.sign(load)}
	}
}

func accepts(key keyPair, signedBy ...keyPair) answerer {
	fields := map[string]any{"pub_key": cleanKey(key.text), "publish_port": 14505, "session": "secret"}
	for _, by := range signedBy {
		fields["pub_sig"] = base64.StdEncoding.EncodeToString(by.sign([]byte(cleanKey(key.text)))) + "\n"
	}
	return signs(key, fields)
}

// withKeys gives the identity a pki_dir. An empty text means no such file.
func withKeys(t *testing.T, id Identity, ownText, cachedText string) Identity {
	id.ID, id.PKIDir = "web01", t.TempDir()
	for name, text := range map[string]string{
		"minion.pub": ownText, "minion_master.pub": cachedText, "master_sign.pub": signer.text,
	} {
		if text == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(id.PKIDir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return id
}

// unsigned and plain answer as masters did before they signed.
func unsigned(request) any {
	return map[string]any{"enc": "pub", "pub_key": usual.text, "publish_port": 14505, "aes": "secret", "sig": "x"}
}

func plain(ret any) answerer {
	return func(request) any { return map[string]any{"enc": "clear", "load": map[string]any{"ret": ret}} }
}

func TestRehearsalVerdicts(t *testing.T) {
	finger := publicKey{usual.text, &usual.PublicKey}.finger("md5")
	fips := func(r request) any {
		if r.Load["token"] == nil {
			return "Some exception handling minion payload"
		}
		return map[string]any{"enc": "clear", "load": map[string]any{"ret": "bad enc algo"}}
	}
	unclean := signs(usual, map[string]any{"pub_key": usual.text, "publish_port": "14505", "session": "secret"})
	before3 := signs(usual, map[string]any{"pub_key": cleanKey(usual.text), "publish_port": 14505})
	from3 := func(r request) any {
		if r.Version < 3 {
			return "bad load"
		}
		return accepts(usual)(r)
	}
	for name, c := range map[string]struct {
		id     Identity
		cached string
		master answerer
		key    KeyState
		trust  Trust
	}{
		"accepted": {Identity{}, usual.text, accepts(usual), KeyAccepted, Trusted},
		"cached with CRLF": {
			Identity{}, strings.ReplaceAll(usual.text, "\n", "\r\n"), accepts(usual), KeyAccepted, Trusted,
		},
		"first use":            {Identity{}, "", accepts(usual), KeyAccepted, TrustFirstUse},
		"foreign":              {Identity{}, usual.text, accepts(foreign), KeyAccepted, KeyDiffers},
		"foreign in open mode": {Identity{OpenMode: true}, usual.text, accepts(foreign), KeyAccepted, KeyDiffers},
		"damaged cache":        {Identity{}, "junk", accepts(usual), KeyAccepted, KeyDiffers},
		"newline, 3006.9":      {Identity{SaltVersion: "3006.9"}, usual.text, unclean, KeyAccepted, KeyDiffers},
		"newline, 3008.4":      {Identity{SaltVersion: "3008.4"}, usual.text, unclean, KeyAccepted, Trusted},
		"finger": {
			Identity{MasterFinger: finger, HashType: "md5"}, usual.text, accepts(usual), KeyAccepted, Trusted,
		},
		"wrong finger": {
			Identity{MasterFinger: finger, HashType: "md5"}, "", accepts(foreign), KeyAccepted, FingerDiffers,
		},
		"signed": {Identity{VerifySign: true}, usual.text, accepts(foreign, signer), KeyAccepted, Trusted},
		"signed by another": {
			Identity{VerifySign: true}, usual.text, accepts(foreign, foreign), KeyAccepted, BadSignature,
		},
		"known, so unchecked": {Identity{VerifySign: true}, usual.text, accepts(usual, foreign), KeyAccepted, Trusted},
		"always checked": {
			Identity{VerifySign: true, AlwaysVerifySign: true}, usual.text, accepts(usual, foreign), KeyAccepted,
			BadSignature,
		},
		"only master signs":  {Identity{}, usual.text, accepts(usual, signer), KeyAccepted, OnlyMasterSigns},
		"only minion checks": {Identity{VerifySign: true}, usual.text, accepts(usual), KeyAccepted, OnlyMinionChecks},
		"no pair": {
			Identity{}, usual.text, signs(foreign, map[string]any{"pub_key": usual.text, "publish_port": 14505}),
			KeyAccepted, BadSignature,
		},
		"pending": {
			Identity{}, usual.text, signs(usual, map[string]any{"ret": true}), KeyPending, TrustUnknown,
		},
		"pending and foreign": {
			Identity{}, usual.text, signs(foreign, map[string]any{"ret": true}), KeyPending, KeyDiffers,
		},
		"rejected": {Identity{}, usual.text, signs(usual, map[string]any{"ret": false}), KeyRejected, TrustUnknown},
		"full":     {Identity{}, usual.text, signs(usual, map[string]any{"ret": "full"}), KeyFull, TrustUnknown},
		"FIPS":     {Identity{}, usual.text, fips, KeyBadAlgorithm, TrustUnknown},
		"no such algorithm": {
			Identity{SigningAlgorithm: "rot13"}, usual.text, accepts(usual), KeyBadAlgorithm, TrustUnknown,
		},
		"replayed": {
			Identity{}, usual.text, signs(usual, map[string]any{"ret": true, "nonce": "old"}), KeyUnknown, TrustUnknown,
		},
		"old minion, old master": {Identity{SaltVersion: "3006.11"}, usual.text, before3, KeyAccepted, Trusted},
		"old minion, new master": {Identity{SaltVersion: "3006.11"}, usual.text, from3, KeyBadProtocol, TrustUnknown},
		"new minion, old master": {Identity{SaltVersion: "3006.12"}, usual.text, before3, KeyBadProtocol,
			TrustUnknown},
		"new minion, new master":  {Identity{SaltVersion: "3006.12"}, usual.text, from3, KeyAccepted, Trusted},
		"any minion, old master":  {Identity{}, usual.text, before3, KeyAccepted, Trusted},
		"protocol 1 at both ends": {Identity{SaltVersion: "3003"}, usual.text, unsigned, KeyAccepted, Trusted},
		"protocol 1, another key": {Identity{SaltVersion: "3003"}, foreign.text, unsigned, KeyAccepted, KeyDiffers},
		"protocol 1, pending":     {Identity{SaltVersion: "3003"}, usual.text, plain(true), KeyPending, TrustUnknown},
		"protocol 1, rejected": {Identity{SaltVersion: "3003"}, usual.text, plain(false), KeyRejected,
			TrustUnknown},
		"protocol 1, full": {Identity{SaltVersion: "3003"}, usual.text, plain("full"), KeyFull, TrustUnknown},
		"protocol 2, older master": {Identity{SaltVersion: "3003.4"}, usual.text, unsigned, KeyBadProtocol,
			TrustUnknown},
		"bad load": {
			Identity{}, usual.text, func(request) any { return "bad load" }, KeyUnknown, TrustUnknown,
		},
	} {
		for _, transport := range transports {
			r := Rehearse(within(t, patience), mockMaster(t, transport, c.master),
				withKeys(t, c.id, own.text, c.cached))
			if r.Key != c.key || r.Trust != c.trust || (r.PublishPort == 14505) != (c.key == KeyAccepted) ||
				r.WouldConnect() != (r.Detail == "") {
				t.Errorf("%s over %s: %+v", name, transport, r)
			}
		}
	}
}

func TestKeyIsSentAsTheReleaseSendsIt(t *testing.T) {
	for version, want := range map[string]string{
		"3006.6": own.text, "3006.9": strings.TrimSpace(own.text), "": strings.TrimSpace(own.text),
	} {
		sent := make(chan any, 1)
		target := mockMaster(t, TCP, func(r request) any { sent <- r.Load["pub"]; return "bad load" })
		Rehearse(within(t, patience), target,
			withKeys(t, Identity{SaltVersion: version}, strings.ReplaceAll(own.text, "\n", "\r\n"), ""))
		if got := <-sent; got != want {
			t.Errorf("%q sent %q", version, got)
		}
	}
}

func TestOnlyAPublicKeyIsEverSent(t *testing.T) {
	private := string(pem.EncodeToMemory(&pem.Block{
		Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(own.PrivateKey),
	}))
	target := mockMaster(t, TCP, func(r request) any { t.Errorf("sent %.40q", r.Load["pub"]); return "bad load" })
	for _, text := range []string{"", "junk", private, own.text + private} {
		if r := Rehearse(within(t, patience), target, withKeys(t, Identity{}, text, "")); r.Key != KeyUnknown ||
			!strings.Contains(r.Detail, "minion.pub") {
			t.Errorf("%+v", r)
		}
	}
}
