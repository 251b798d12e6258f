package diagnose

import (
	"cmp"
	"fmt"

	"saltlink/backend/link"
	"saltlink/probes/master"
)

const (
	orByLog     = " Without one, the log's error counts while the minion is not connected."
	compareKeys = "Compare the offered key with `salt-key -f '*.pub'` on that master. If they match, "
	// spareTheMaster ends a remedy that could also be applied at the other end.
	spareTheMaster = " Do not change the master: that can lock out its other minions."
)

var versionMismatch = keyFault{
	rehearsed: keyIs(master.KeyBadProtocol),
	words: func(*scene, master.Rehearsal) (string, string) {
		return "The Salt releases of %s and this minion do not work together",
			"Install the master's release of Salt on this minion." + spareTheMaster
	},
}.rule(rule{
	Code: link.CodeVersionMismatch,
	Meaning: "Salt 3006.12 and 3007.4 changed the protocol. A minion from then on cannot use an earlier master, " +
		"and a master with `minimum_auth_version: 3` refuses an earlier minion.",
	Seen: " Without one, a minion that is too old shows in its log.",
})

var keyRejected = keyFault{
	rehearsed: keyIs(master.KeyRejected, master.KeyFull),
	words: func(s *scene, r master.Rehearsal) (string, string) {
		if r.Key == master.KeyFull {
			return "%s has reached max_minions and refuses this minion", "Raise max_minions on that master."
		}
		return "%s rejects this minion's key", fmt.Sprintf(
			"First find this minion's key in `salt-key -f %s` on the master. If it is denied, another key has its "+
				"id: if `salt %[1]s grains.get ipv4` shows another host, give this minion a new id. Delete the old "+
				"key only if no host uses it. If it was rejected by mistake, run `salt-key --include-rejected -a "+
				"%[1]s`. Then start the minion.", s.quotedID())
	},
}.rule(rule{
	Code: link.CodeKeyRejected,
	Meaning: "The master refuses this minion: its key is rejected, another key is filed under its id, " +
		"or the master is full. A rejected minion exits.",
	Seen:  orByLog,
	Hides: []link.Code{link.CodeMinionDown},
})

var keyPending = keyFault{
	rehearsed: keyIs(master.KeyPending),
	words: func(s *scene, _ master.Rehearsal) (string, string) {
		return "%s has not accepted this minion's key", fmt.Sprintf("On the master, compare `salt-key -f %s` with "+
			"this minion's key, and if they match run `salt-key -a %[1]s`.", s.quotedID())
	},
}.rule(rule{
	Code: link.CodeKeyPending,
	Meaning: "The master has not accepted this minion's key. The minion waits there for ever, " +
		"and never tries the next master.",
	Seen: orByLog + " With `autosign_grains` the test cannot tell.",
})

var masterKeyMismatch = keyFault{
	rehearsed: trustIs(master.KeyDiffers, master.FingerDiffers),
	words: func(s *scene, r master.Rehearsal) (string, string) {
		remedy := "A minion trusts one key, so list only masters that share one. " +
			compareKeys + "run `" + s.removeCachedKey() + "`"
		if s.Config.Link.MasterFinger != "" {
			remedy += ", set `master_finger: '" + cmp.Or(r.OfferedFinger, "OFFERED_KEY") + "'`"
		}
		remedy += " and restart this minion." + spareTheMaster
		if r.Trust == master.FingerDiffers {
			return "The key of %s is not the one that master_finger names", remedy
		}
		return "The key of %s is not the one that the minion trusts", remedy
	},
}.rule(rule{
	Code: link.CodeMasterKeyMismatch,
	Meaning: "The master offers another key than the one that the minion has cached, or than `master_finger` names. " +
		"It was rebuilt, does not share the other masters' key, or is an impostor.",
	Seen: orByLog,
})

var signingMismatch = keyFault{
	rehearsed: func(s *scene, m masterScene) link.Answer {
		if m.Rehearsal.Key == master.KeyBadAlgorithm {
			return link.Yes
		}
		return trustIs(master.OnlyMasterSigns, master.OnlyMinionChecks, master.BadSignature)(s, m)
	},
	words: func(s *scene, r master.Rehearsal) (string, string) {
		const restart = " on this minion, and restart it." + spareTheMaster
		copyKey := compareKeys + "copy its master_sign.pub to " + s.Config.Link.PKIDir
		likewise := copyKey + ", if it signs. Match its signing options" + restart
		switch {
		case r.Key == master.KeyBadAlgorithm:
			return "%s does not take the minion's signing or encryption algorithm",
				"Set `encryption_algorithm: OAEP-SHA224` and `signing_algorithm: PKCS1v15-SHA224`" + restart
		case r.Trust == master.OnlyMasterSigns:
			return "%s signs its key, but the minion does not verify signatures",
				copyKey + ", set `verify_master_pubkey_sign: True`" + restart
		case r.Trust == master.OnlyMinionChecks:
			return "%s does not sign its key, but the minion needs a signature", compareKeys +
				"set `verify_master_pubkey_sign: False` and `always_verify_signature: False`" + restart
		case r.Trust == master.BadSignature:
			return "The signature of %s does not verify", likewise
		}
		return "%s and the minion disagree on signing", likewise
	},
}.rule(rule{
	Code: link.CodeSigningMismatch,
	Meaning: "The two ends disagree on signing: only one of `master_sign_pubkey` and `verify_master_pubkey_sign` is " +
		"on, the signature does not fit `master_sign.pub`, or they share no algorithm.",
	Seen: orByLog,
})
