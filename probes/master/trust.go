package master

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"saltlink/probes/release"
)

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
	case !offered.signed(signingHashes[m.SigningAlgorithm], r.load, r.sig):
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
	if !m.OpenMode && release.Of(m.SaltVersion, "").Has(release.ComparesKeyAsIs) {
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
