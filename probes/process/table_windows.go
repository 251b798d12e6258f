package process

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// entry is one process. Windows tells every user all of it but args.
type entry struct {
	parent  int
	image   string
	started time.Time
	args    command
	// hidden tells that this user may not read its command line.
	hidden bool
}

type tree map[int]entry

// listProcesses needs no rights and opens no process, unlike the calls that gopsutil makes.
func listProcesses() (tree, error) {
	for size := uint32(256 << 10); ; size += size / 2 {
		buffer := make([]uint64, size/8+1)
		err := windows.NtQuerySystemInformation(windows.SystemProcessInformation, unsafe.Pointer(&buffer[0]), size,
			&size)
		if err == nil {
			return parseProcesses(unsafe.Pointer(&buffer[0])), nil
		}
		if !errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
			return nil, err
		}
	}
}

func parseProcesses(next unsafe.Pointer) tree {
	all := tree{}
	for {
		p := (*windows.SYSTEM_PROCESS_INFORMATION)(next)
		if p.NumberOfThreads > 0 { // One that has ended stays listed for as long as anyone holds it open.
			created := windows.Filetime{LowDateTime: uint32(p.CreateTime), HighDateTime: uint32(p.CreateTime >> 32)}
			all[int(p.UniqueProcessID)] = entry{
				parent: int(p.InheritedFromUniqueProcessID), image: strings.ToLower(p.ImageName.String()),
				started: time.Unix(0, created.Nanoseconds()),
			}
		}
		if p.NextEntryOffset == 0 {
			return all
		}
		next = unsafe.Add(next, p.NextEntryOffset)
	}
}

// parentOf gives 0 for a parent that has ended: Windows keeps its pid in the child, and hands the same pid to others.
func (t tree) parentOf(pid int) int {
	child := t[pid]
	if parent, ok := t[child.parent]; ok && child.parent != pid && !parent.started.After(child.started) {
		return child.parent
	}
	return 0
}

func (e entry) mayBeMinion() bool {
	return e.hidden && (minionProgram.MatchString(e.image) || pythonProgram.MatchString(e.image))
}

// assume gives the hidden processes of Salt's service the command line that the service is set to run.
// With two wrappers there is no telling which is the service's.
func (t tree) assume(service command) {
	var launchers []int
	for pid, e := range t {
		if e.hidden && minionProgram.MatchString(e.image) && t[t.parentOf(pid)].image == "ssm.exe" {
			launchers = append(launchers, pid)
		}
	}
	if len(launchers) != 1 || !service.runsMinion() {
		return
	}
	for pid, e := range t {
		if e.mayBeMinion() && (pid == launchers[0] || t.parentOf(pid) == launchers[0]) {
			e.args = service
			t[pid] = e
		}
	}
}

// isLauncher tells a process that only waits for a Python which it gave its own arguments:
// the salt-minion.exe that pip writes, and the python.exe of a virtual environment.
func (t tree) isLauncher(pid int) bool {
	for child, e := range t {
		if e.parent == pid && t.parentOf(child) == pid && pythonProgram.MatchString(e.image) && e.args.runsMinion() &&
			slices.Equal(e.args.options(), t[pid].args.options()) {
			return true
		}
	}
	return false
}

// options are the words after the one that names salt-minion.
func (c command) options() []string { return c[slices.Index(c, c.script())+1:] }

// members gives the command line of each daemon and job. A job is a fresh Python whose line does not name Salt,
// so it gets its daemon's, with the title that Salt would add on other systems.
func (t tree) members() map[int]command {
	daemons := map[int]command{}
	for pid, e := range t {
		if e.args.runsMinion() && !t.isLauncher(pid) {
			daemons[pid] = e.args
		}
	}
	members := maps.Clone(daemons)
	for pid, e := range t {
		line := daemons[t.parentOf(pid)]
		if line != nil && daemons[pid] == nil && (e.args.has(spawnFlag) || e.mayBeMinion()) {
			members[pid] = append(slices.Clone(line), "SignalHandlingProcess")
		}
	}
	return members
}
