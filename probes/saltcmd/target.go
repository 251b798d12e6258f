package saltcmd

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Target selects minions.
type Target struct {
	// option is salt's flag for the kind of expression, and empty for a glob.
	option, expression string
}

// All is every accepted minion.
var All = Target{expression: "*"}

var (
	compound = regexp.MustCompile(`(^|[ (])[A-Z][^\w\s]?@| (and|or) |^not `)
	plainID  = regexp.MustCompile(`^[\w.-]+$`)
)

// ParseTarget reads a compound expression, such as "G@os:Debian and web*"; else a list with commas; else a glob.
func ParseTarget(text string) (Target, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return Target{}, errors.New("the target is empty; '*' means every minion")
	case strings.ContainsFunc(text, unicode.IsControl):
		return Target{}, fmt.Errorf("the target %q holds a control character", text)
	case compound.MatchString(text):
		return Target{"--compound", text}, nil
	case strings.Contains(text, ","):
		return Target{"--list", text}, nil
	default:
		return Target{expression: text}, nil
	}
}

func (t Target) String() string { return t.expression }

// Among narrows the target to some of the ids that it matched.
// A compound expression stays part of it: the master counts in every minion whose grains it lacks,
// and only the minion knows better.
func (t Target) Among(ids []string) Target {
	narrow, prefix := Target{"--list", strings.Join(ids, ",")}, "L@"
	if slices.ContainsFunc(ids, func(id string) bool { return !plainID.MatchString(id) }) {
		narrow, prefix = Target{"--pcre", exactly(ids)}, "E@"
	}
	if t.option == "--compound" {
		return Target{t.option, fmt.Sprintf("( %s ) and %s%s", t.expression, prefix, narrow.expression)}
	}
	return narrow
}

// exactly writes a Python pattern for ids that a list cannot hold, since salt splits one at commas and spaces.
func exactly(ids []string) string {
	patterns := make([]string, len(ids))
	for i, id := range ids {
		for _, r := range id {
			if plainID.MatchString(string(r)) && r != '.' {
				patterns[i] += string(r)
			} else {
				patterns[i] += fmt.Sprintf(`\U%08x`, r)
			}
		}
	}
	return `^(?:` + strings.Join(patterns, "|") + `)\Z`
}

// arguments ends salt's options, so that an expression with a leading dash stays one.
func (t Target) arguments() []string {
	if t.option == "" {
		return []string{"--", t.expression}
	}
	return []string{t.option, "--", t.expression}
}
