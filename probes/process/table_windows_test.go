package process

import (
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

const (
	installed = `"C:\Program Files\Salt Project\Salt\salt-minion.exe" ` +
		`-c "C:\ProgramData\Salt Project\Salt\conf" -l quiet`
	python = `"C:\Program Files\Salt Project\Salt\Scripts\python.exe" `
	job    = python +
		`"-c" "from multiprocessing.spawn import spawn_main; spawn_main(parent_pid=3, pipe_handle=8)" ` +
		`"--multiprocessing-fork"`
	secret = "hidden"
)

func words(line string) command {
	args, _ := windows.DecomposeCommandLine(line)
	return args
}

// chain takes pairs of an image and a command line. Pids count from 1, and each process is the child of the one before.
func chain(pairs ...string) tree {
	all := tree{}
	for pair := range slices.Chunk(pairs, 2) {
		e := entry{parent: len(all), image: pair[0], started: time.Unix(int64(len(all)), 0), hidden: pair[1] == secret}
		if !e.hidden {
			e.args = words(pair[1])
		}
		all[len(all)+1] = e
	}
	return all
}

func TestTheDaemonIsToldFromLaunchersAndJobs(t *testing.T) {
	const conf = `C:\ProgramData\Salt Project\Salt\conf`
	for name, test := range map[string]struct {
		tree   tree
		dir    string
		daemon int
		jobs   []int
	}{
		"the installer's service": {
			chain("ssm.exe", "ssm.exe", "salt-minion.exe", installed, "python.exe", python+installed, "python.exe",
				job), conf, 3, []int{4},
		},
		"the same, not elevated": {
			chain("ssm.exe", secret, "salt-minion.exe", secret, "python.exe", secret, "python.exe", secret), conf, 3,
			[]int{4},
		},
		"the installer before 3006": {
			chain("ssm.exe", "ssm.exe", "python.exe",
				`c:\salt\bin\python.exe -E -s "c:\salt\bin\Scripts\salt-minion" -c c:\salt\conf`), `c:\salt\conf`, 2,
			nil,
		},
		"a virtual environment": {
			chain("salt-minion.exe", "salt-minion", "python.exe",
				`C:\v\Scripts\python.exe C:\v\Scripts\salt-minion.exe`,
				"python.exe", `C:\py\python.exe C:\v\Scripts\salt-minion.exe`), "default", 3, nil,
		},
		"one program": {chain("ssm.exe", "ssm.exe", "salt-minion.exe", installed), conf, 2, nil},
		"the parent of a second one": {
			chain("python.exe", python+installed, "python.exe", `python salt-minion -c C:\two`), conf, 1, nil,
		},
		"only a job lives": {chain("python.exe", job), "default", 0, nil},
		"salt-call": {
			chain("python.exe", python+"salt-call.exe service.restart salt-minion", "python.exe", job), "default", 0,
			nil,
		},
		"another service's Python": {chain("ssm.exe", secret, "python.exe", secret), conf, 0, nil},
	} {
		test.tree.assume(words(installed))
		var table Table
		for pid, line := range test.tree.members() {
			table.Processes = append(table.Processes,
				Process{PID: pid, Parent: test.tree.parentOf(pid), ConfigDir: line.configDir(), command: line})
		}
		minion, daemon := table.Minion(t.Context(), Place{ConfigDir: test.dir, DefaultDir: "default"}), 0
		if minion.Daemon != nil {
			daemon = minion.Daemon.PID
		}
		if daemon != test.daemon || !slices.Equal(minion.Jobs, test.jobs) {
			t.Errorf("%s: daemon %d, %+v", name, daemon, minion)
		}
	}
}

func TestAYoungerProcessWithTheParentsPIDIsNoParent(t *testing.T) {
	all := chain("python.exe", python+installed, "python.exe", job)
	all[1] = entry{image: "python.exe", args: all[1].args, started: time.Now()}
	if members := all.members(); len(members) != 1 || all.parentOf(2) != 0 {
		t.Errorf("members %v", members)
	}
}

func TestThisProcessIsListed(t *testing.T) {
	now, err := takeSurvey(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	own := now.tree[os.Getpid()]
	age := time.Since(own.started)
	if !slices.Equal(own.args, os.Args) || own.parent != os.Getppid() || age < -time.Second || age > time.Hour {
		t.Errorf("got %+v", own)
	}
}
