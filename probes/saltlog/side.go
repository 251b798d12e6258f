package saltlog

import (
	"bytes"
	"slices"
)

// The signs by which a line shows whose it is: its logger, its unit, a frame or a path.
var (
	masterSigns = []string{
		"salt-master[", "salt.master", "salt.channel.server", "salt.transport.mixins.auth", "salt.utils.job",
		"returner.local_cache", "salt/master", "salt/channel/server", "accepted minion keys", "load from minion",
		"payload from minion",
	}
	minionSigns  = []string{"salt-minion[", "salt.minion", "salt/minion", `salt\minion`, "salt/channel/client"}
	windowsSigns = []string{`\salt\`, `\Salt\`, ".module.win_"}
)

func hasAny(text []byte, signs []string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return bytes.Contains(text, []byte(sign)) })
}

// withSide marks a master's entry. In a followed log it drops one of the other side.
func (s *scanner) withSide(entry Entry, text []byte) Entry {
	if !s.pasted {
		if entry.OfMaster = entry.Kind >= MinionTooOld; entry.OfMaster != s.ofMaster {
			return Entry{}
		}
		return entry
	}
	if entry.Kind < RequestFailed || entry.Kind >= MinionTooOld {
		s.onMaster = entry.Kind >= MinionTooOld
	} else {
		s.noteSide(text)
	}
	entry.OfMaster, entry.Windows = s.onMaster, s.onWindows
	return entry
}

// noteSide keeps to the side of the lines before, where the text shows none.
func (s *scanner) noteSide(text []byte) {
	s.onMaster = s.ofMaster || hasAny(text, masterSigns) || s.onMaster && !hasAny(text, minionSigns)
	s.onWindows = s.onWindows || hasAny(text, windowsSigns)
}

// readBeginning takes from the first lines of a saved log whose it is, and from which system.
func (s *scanner) readBeginning(text []byte) {
	s.onMaster = s.ofMaster || hasAny(text, masterSigns) && !hasAny(text, minionSigns)
	s.onWindows = hasAny(text, windowsSigns)
}
