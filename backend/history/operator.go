package history

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"

	psprocess "github.com/shirou/gopsutil/v4/process"

	"saltlink/backend/link"
)

// maxAncestors is more than lie between sshd and a command.
const maxAncestors = 16

// Operator says who runs this process, for the record of an action: "alice as root over ssh from 192.0.2.7".
func Operator() string {
	who := fmt.Sprint("uid ", os.Getuid())
	if current, err := user.Current(); err == nil {
		who = current.Username
	}
	return link.Clean(operatorIn(who, environments()))
}

// environments returns this process's, and then those of its ancestors: sudo drops what ssh has set,
// and su what sudo has.
func environments() [][]string {
	all := [][]string{os.Environ()}
	parent, err := psprocess.NewProcess(int32(os.Getppid()))
	for ; err == nil && parent.Pid > 1 && len(all) <= maxAncestors; parent, err = parent.Parent() {
		environment, _ := parent.Environ() // Another user's is closed to all but root.
		all = append(all, environment)
	}
	return all
}

func operatorIn(who string, environments [][]string) string {
	var invoker, client string
	for _, environment := range environments {
		for _, entry := range environment {
			switch name, value, _ := strings.Cut(entry, "="); name {
			case "SUDO_USER", "DOAS_USER":
				invoker = cmp.Or(invoker, value)
			case "SSH_CONNECTION", "SSH_CLIENT":
				address, _, _ := strings.Cut(value, " ")
				client = cmp.Or(client, address)
			}
		}
	}
	if invoker != "" {
		who = invoker + " as " + who
	}
	if client != "" {
		who += " over ssh from " + client
	}
	return who
}
