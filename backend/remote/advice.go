package remote

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"saltlink/backend/link"
)

// address is the target as -H takes it, quoted where a shell would change it.
func (t Target) address() string {
	address := t.Host
	if t.Port != 0 {
		address = net.JoinHostPort(t.Host, strconv.Itoa(t.Port))
	}
	if t.User != "" {
		address = t.User + "@" + address
	}
	if strings.ContainsAny(address, `\[`) {
		return "'" + address + "'"
	}
	return address
}

// aim points the saltlink commands in the far side's advice at its host. As they come, they would act on the operator's own machine.
func (h *host) aim(advice string) string {
	if !strings.Contains(advice, "saltlink ") {
		return advice
	}
	plain := "`saltlink -H " + h.target.address() + " "
	asRoot := plain + "--sudo "
	if h.Sudo || h.target.Sudo {
		plain = asRoot
	}
	// The first pairs keep what needs no host, or has one already.
	return strings.NewReplacer("`saltlink demo", "`saltlink demo", "`saltlink -H", "`saltlink -H", "`saltlink ", plain, "`sudo saltlink ", asRoot).Replace(advice)
}

func (h *host) aimFindings(findings []link.Finding) []link.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Remedy = h.aim(findings[i].Remedy)
	}
	return findings
}
