// Package fix prepares and applies the cures that edit a file, and undoes them.
// It keeps no state: all that an undo needs lies beside the file that was changed.
package fix

import (
	"fmt"
	"slices"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
)

// Target is what a cure needs to know of a minion.
type Target struct {
	ConfigDir    string
	Installation config.Installation
	// StatusModule is the path of the installed win_status.py, or empty when it was not found.
	StatusModule string
	// Check is the alive check in use.
	Check link.CheckKind
	// Masters need only Name and PublishPort, which is 0 where it is not known.
	Masters []link.Master
}

// Edit is a prepared change. Preparing it has written nothing.
type Edit struct {
	link.Change
	// Steps say in sentences what will happen.
	Steps []string
	// Done says what has happened, once Apply has succeeded.
	Done string
	// After is the config as the change will leave it. It is set where the change needs a restart.
	After config.Config
	apply func() error
}

// Apply makes the change. When it fails, or the file has changed since Prepare, Salt's files are as they were.
func (e Edit) Apply() error { return e.apply() }

// Codes lists the findings that have a cure.
func Codes() []link.Code {
	return append([]link.Code{link.CodeWrongEnd}, list.Map(cures, func(c cure) link.Code { return c.code })...)
}

// Prepare works out the cure of a finding, or its undoing, or says why there is none.
func Prepare(target Target, code link.Code, undo bool) (Edit, *link.Refusal) {
	index := slices.IndexFunc(cures, func(c cure) bool { return c.code == code })
	switch {
	case code == link.CodeWrongEnd && undo:
		return unpatch(target.StatusModule)
	case code == link.CodeWrongEnd:
		return patch(target.StatusModule)
	case index < 0:
		names := list.Map(Codes(), func(known link.Code) string { return string(known) })
		return Edit{}, refuse("saltlink can fix "+link.Join(names)+".", "There is no fix for %s.", code)
	case undo:
		return removeCure(target, code)
	default:
		return addCure(target, cures[index])
	}
}

func refuse(instead, reason string, args ...any) *link.Refusal {
	return &link.Refusal{Reason: fmt.Sprintf(reason, args...), Instead: instead}
}
