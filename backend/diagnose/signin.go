package diagnose

import (
	"fmt"

	"saltlink/backend/link"
	"saltlink/probes/master"
)

const byRehearsal = "A deep check rehearses the sign-in with the minion's public key. " +
	"Without one, the log's error counts while the minion is not attached."

var keyRejected = keyFault{
	rehearsed: keyIs(master.KeyRejected, master.KeyFull),
	fault: func(name string, r *master.Rehearsal) string {
		if r != nil && r.Key == master.KeyFull {
			return name + " has reached max_minions and refuses this minion"
		}
		return name + " rejects this minion's key"
	},
	remedy: func(s *scene) string {
		return fmt.Sprintf("On the master, compare `salt-key -f %s` with this minion's key, and if they match run "+
			"`salt-key --include-rejected --include-denied -a %[1]s`. Then start the minion if it has exited.",
			s.quotedID())
	},
}.rule(rule{
	Code: link.CodeKeyRejected,
	Meaning: "The master refuses this minion: its key is rejected, another key is filed under its id, " +
		"or the master is full. A rejected minion exits.",
	Seen:  byRehearsal,
	Hides: []link.Code{link.CodeMinionDown, link.CodeNotConnected},
})

var keyPending = keyFault{
	rehearsed: keyIs(master.KeyPending),
	fault:     func(name string, _ *master.Rehearsal) string { return name + " has not accepted this minion's key" },
	remedy: func(s *scene) string {
		return fmt.Sprintf("On the master, compare `salt-key -f %s` with this minion's key, "+
			"and if they match run `salt-key -a %[1]s`.", s.quotedID())
	},
}.rule(rule{
	Code: link.CodeKeyPending,
	Meaning: "The master has not accepted this minion's key. The minion waits there for ever, " +
		"and never tries the next master.",
	Seen:  byRehearsal + " With `autosign_grains` a rehearsal cannot tell.",
	Hides: []link.Code{link.CodeNotConnected},
})

var masterKeyMismatch = keyFault{
	rehearsed: trustIs(master.KeyDiffers, master.FingerDiffers),
	fault: func(name string, r *master.Rehearsal) string {
		if r != nil && r.Trust == master.FingerDiffers {
			return "The key of " + name + " is not the one that master_finger names"
		}
		return "The key of " + name + " is not the one that the minion trusts"
	},
	remedy: func(s *scene) string {
		step := "run `" + s.removeCachedKey() + "`"
		if finger := s.Config.Link.MasterFinger; finger != "" {
			step += ", correct master_finger (now " + finger + ")"
		}
		return "Compare the offered key with `salt-key -F master` on that master. With several masters, " +
			"give them all one key pair. If the new key is the right one, " + step + " and restart the minion."
	},
}.rule(rule{
	Code: link.CodeMasterKeyMismatch,
	Meaning: "The master offers another key than the one that the minion has cached, or than `master_finger` names. " +
		"It was rebuilt, does not share the other masters' key, or is an impostor.",
	Seen:  byRehearsal,
	Hides: []link.Code{link.CodeNotConnected},
})

var signingMismatch = keyFault{
	rehearsed: func(s *scene, m masterScene) link.Answer {
		if m.Rehearsal.Key == master.KeyBadAlgorithm {
			return link.Yes
		}
		return trustIs(master.OnlyMasterSigns, master.OnlyMinionChecks, master.BadSignature)(s, m)
	},
	fault: func(name string, r *master.Rehearsal) string {
		switch {
		case r == nil:
			return name + " and the minion disagree on signing"
		case r.Key == master.KeyBadAlgorithm:
			return name + " does not take the minion's signing or encryption algorithm"
		case r.Trust == master.OnlyMasterSigns:
			return name + " signs its key while the minion does not verify signatures"
		case r.Trust == master.OnlyMinionChecks:
			return name + " does not sign its key while the minion demands a signature"
		default:
			return "The signature of " + name + " does not verify"
		}
	},
	remedy: func(s *scene) string {
		return "Set master_sign_pubkey on the master and verify_master_pubkey_sign on the minion alike, " +
			"with the same algorithms, and put the master's master_sign.pub in " + s.Config.Link.PKIDir + "."
	},
}.rule(rule{
	Code: link.CodeSigningMismatch,
	Meaning: "The two ends disagree on signing: only one of `master_sign_pubkey` and `verify_master_pubkey_sign` is " +
		"on, the signature does not fit `master_sign.pub`, or they share no algorithm.",
	Seen:  byRehearsal,
	Hides: []link.Code{link.CodeNotConnected},
})
