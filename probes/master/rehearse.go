package master

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"saltlink/probes/internal/wire"
	"saltlink/probes/release"
)

type minion struct {
	Identity
	release.Traits
	own, cached publicKey
	cachedErr   error
}

// Rehearse signs in as the minion would, reading only public keys.
//
// The master fires salt/auth and treats an unknown key as it would the minion's own attempt: it files it as pending,
// or accepts it if it accepts all. The session key that it returns is the one in use,
// so the running minion is undisturbed.
func Rehearse(ctx context.Context, t Target, id Identity) Rehearsal {
	out := Rehearsal{Probe: Result{Depth: Ping, Failure: NotProbed}, Key: KeyUnknown, Trust: TrustUnknown}
	m, err := loadMinion(id)
	out.OwnFinger, out.CachedFinger = m.own.finger(id.HashType), m.cached.finger(id.HashType)
	out.OwnFileFingers = m.own.fileFingers(id.HashType)
	switch {
	case errors.Is(err, fs.ErrPermission):
		out.Key, out.Detail = KeyNoRights, err.Error()
	case err != nil:
		out.Detail = err.Error()
	case signingHashes[m.SigningAlgorithm] == 0 || encryptionHashes[m.EncryptionAlgorithm] == 0:
		out.Key = KeyBadAlgorithm
		out.Detail = fmt.Sprintf("%q with %q is not a pair of algorithms that Salt has",
			m.EncryptionAlgorithm, m.SigningAlgorithm)
	default:
		m.signIn(ctx, t, &out)
	}
	return out
}

func loadMinion(id Identity) (m minion, err error) {
	id.SigningAlgorithm = cmp.Or(id.SigningAlgorithm, "PKCS1v15-SHA1")
	id.EncryptionAlgorithm = cmp.Or(id.EncryptionAlgorithm, "OAEP-SHA1")
	id.SignKeyName = cmp.Or(id.SignKeyName, "master_sign")
	m.Identity, m.Traits = id, release.Of(id.SaltVersion, "")
	if id.ID == "" || id.PKIDir == "" {
		return m, errors.New("the minion's id or pki_dir is not known")
	}
	cached := "minion_master.pub"
	if id.Syndic {
		cached = "syndic_master.pub"
	}
	m.cached, m.cachedErr = readKey(filepath.Join(id.PKIDir, cached))
	m.own, err = readKey(filepath.Join(id.PKIDir, "minion.pub"))
	return m, err
}

func (m minion) signIn(ctx context.Context, t Target, out *Rehearsal) {
	nonce := rand.Text()
	load := wire.Fields{
		"cmd": "_auth", "id": m.ID, "nonce": nonce, "pub": m.keyAsSent(), "enc_algo": m.EncryptionAlgorithm,
		"sig_algo": m.SigningAlgorithm,
	}
	protocol := m.protocol()
	var r reply
	out.Probe = visit(ctx, t, authentication, func(ask requester) (err error) {
		r, err = ask(clearRequest(protocol, load))
		// A master names an algorithm that it refuses only if it has a token to decrypt.
		// The token is not sent at first, since a master with another key would log a warning for it.
		if err == nil && strings.HasPrefix(r.remark, "Some exception") && m.cached.rsa != nil {
			load["token"], _ = rsa.EncryptOAEP(encryptionHashes[m.EncryptionAlgorithm].New(), rand.Reader, m.cached.rsa,
				[]byte(nonce), nil)
			r, err = ask(clearRequest(protocol, load))
		}
		return err
	})
	v, ok := parseVerdict(r.load)
	unsigned := r.unsigned.given()
	if unsigned {
		v = r.unsigned
	}
	switch {
	case !out.Probe.Answered:
		out.Detail = out.Probe.Detail
	case r.remark == "bad enc algo":
		out.Key, out.Detail = KeyBadAlgorithm, "the master refuses encryption_algorithm "+m.EncryptionAlgorithm
	case r.remark == "bad sig algo":
		out.Key, out.Detail = KeyBadAlgorithm, "the master refuses signing_algorithm "+m.SigningAlgorithm
	case r.remark == "bad load" && protocol < newestProtocol:
		out.Key, out.Detail = KeyBadProtocol,
			fmt.Sprint("the master is a newer release, and refuses protocol ", protocol)
	case r.remark != "":
		out.Detail = fmt.Sprintf("the master said %q", r.remark)
	case unsigned && m.Has(release.SpeaksProtocol2|release.SpeaksProtocol3):
		out.Key, out.Detail = KeyBadProtocol, "the master is an older release, and does not sign its answer"
	case !unsigned && (!ok || v.nonce != nonce):
		out.Detail = "the answer is not a signed answer to this request"
	default:
		m.judge(r, v, out)
	}
	if out.WouldConnect() && out.Probe.Unverified != "" {
		out.Trust, out.Detail = TrustUnknown,
			"the minion may refuse the master's TLS certificate: "+out.Probe.Unverified
	}
	if out.WouldConnect() && out.Probe.WantsCertificate {
		out.Trust, out.Detail = TrustUnknown,
			"the master will verify the minion's TLS certificate, which cannot be tried"
	}
	if out.WouldConnect() && !m.Has(release.SpeaksProtocol1|release.SpeaksProtocol2|release.SpeaksProtocol3) {
		out.OnlyProtocol = onlyProtocol(ctx, t, unsigned, v)
	}
}

func (m minion) protocol() int {
	switch {
	case m.Has(release.SpeaksProtocol1):
		return 1
	case m.Has(release.SpeaksProtocol2):
		return 2
	default:
		return newestProtocol
	}
}

// onlyProtocol is 0 for a master that takes every protocol.
func onlyProtocol(ctx context.Context, t Target, unsigned bool, v verdict) (only int) {
	switch {
	case unsigned:
		return 1
	case !v.hasSession:
		return 2
	}
	only = newestProtocol
	visit(ctx, t, authentication, func(ask requester) error {
		r, err := ask(clearRequest(1, wire.Fields{"cmd": "ping"}))
		if err == nil && r.cmd == "ping" {
			only = 0
		}
		return err
	})
	return only
}

// keyAsSent matters to the byte: an older master files a pending key that differs by a newline as denied.
func (m minion) keyAsSent() string {
	if m.Has(release.SendsKeyAsIs) {
		return m.own.text
	}
	return cleanKey(m.own.text)
}

func (m minion) judge(r reply, v verdict, out *Rehearsal) {
	switch {
	case v.ret.Text == "full":
		out.Key, out.Detail = KeyFull, "the master has reached max_minions"
	case v.ret.Kind == wire.Bool && v.ret.Bool:
		out.Key, out.Detail = KeyPending, "the master has not accepted the minion's key yet"
	case v.ret.Kind == wire.Bool:
		out.Key, out.Detail = KeyRejected, "the master has rejected the minion's key, or holds another key under its id"
	case v.pubKey != "" && !v.hasSession && m.Has(release.SpeaksProtocol3):
		out.Key, out.Detail = KeyBadProtocol, "the master is an older release, and sends no session key"
	default:
		offered, err := parseKey(v.pubKey)
		if err != nil {
			out.Detail = "the master's answer holds no usable public key"
			return
		}
		out.Key, out.PublishPort, out.OfferedFinger = KeyAccepted, v.publishPort, offered.finger(m.HashType)
		out.OfferedFileFingers = offered.fileFingers(m.HashType)
		out.Trust, out.Detail = m.trust(r, v, offered)
		return
	}
	// A refusal shows no key, but its signature gives away a foreign one. With signing on, a foreign key may be fine.
	if m.cached.rsa != nil && !m.VerifySign && !m.signs(m.cached, r) {
		out.Trust = KeyDiffers
		out.Detail += "; and it does not sign with the key in minion_master.pub"
	}
}

// signs is true for an answer in protocol 1, whose signature covers only what the minion's private key opens.
func (m minion) signs(key publicKey, r reply) bool {
	return r.unsigned.given() || key.signed(signingHashes[m.SigningAlgorithm], r.load, r.sig)
}

// trust makes the minion's own tests of a master that has accepted it.
func (m minion) trust(r reply, v verdict, offered publicKey) (Trust, string) {
	firstUse := errors.Is(m.cachedErr, fs.ErrNotExist)
	same := m.sameKey(offered)
	switch {
	case m.cachedErr != nil && !firstUse && !errors.Is(m.cachedErr, errNotAKey):
		return TrustUnknown, m.cachedErr.Error()
	case v.pubSig != nil && !m.VerifySign:
		return OnlyMasterSigns, "the master signs its key, but the minion lacks verify_master_pubkey_sign"
	case v.pubSig == nil && m.VerifySign:
		return OnlyMinionChecks, "the minion has verify_master_pubkey_sign, but the master does not sign its key"
	// open_mode is no way round: the answer is still checked against the cached key.
	case !same && !firstUse && !m.VerifySign:
		return KeyDiffers, "the master's key is not the one in minion_master.pub"
	}
	mustVerify := m.VerifySign
	if same && !m.OpenMode {
		mustVerify = m.AlwaysVerifySign
	}
	if mustVerify {
		if trust, why := m.checkKeySignature(v); trust != Trusted {
			return trust, why
		}
	}
	switch finger := offered.finger(m.HashType); {
	case !m.signs(offered, r):
		return BadSignature,
			"the master's answer is not signed with the key that it shows: its master.pem and master.pub may be no pair"
	case m.MasterFinger != "" && finger == "":
		return TrustUnknown, "master_finger cannot be checked with this hash_type"
	case m.MasterFinger != "" && finger != m.MasterFinger:
		return FingerDiffers, "the master's key does not have the fingerprint in master_finger"
	case firstUse && !m.VerifySign:
		return TrustFirstUse, ""
	}
	return Trusted, ""
}

// sameKey compares as the minion's release does: some clean only their own copy.
func (m minion) sameKey(offered publicKey) bool {
	shown := cleanKey(offered.text)
	if !m.OpenMode && m.Has(release.ComparesKeyAsIs) {
		shown = offered.text
	}
	return m.cached.rsa != nil && shown == cleanKey(m.cached.text)
}

func (m minion) checkKeySignature(v verdict) (Trust, string) {
	if v.pubSig == nil {
		return OnlyMinionChecks, "the minion has always_verify_signature, but the master does not sign its key"
	}
	signer, err := readKey(filepath.Join(m.PKIDir, m.SignKeyName+".pub"))
	if errors.Is(err, fs.ErrPermission) {
		return TrustUnknown, err.Error()
	}
	if err != nil {
		return BadSignature, "the master's key cannot be verified: " + err.Error()
	}
	signature, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(*v.pubSig))
	if !signer.signed(signingHashes[m.SigningAlgorithm], []byte(v.pubKey), signature) {
		return BadSignature, "the master's key is not signed by " + m.SignKeyName + ".pub"
	}
	return Trusted, ""
}
