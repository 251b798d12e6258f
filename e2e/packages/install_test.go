//go:build linux

package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

func TestInstalledCopiesWorkOnARealMinion(t *testing.T) {
	lab.NeedRoot(t)
	for program, debianPackage := range map[string]string{"make": "make", "dpkg": "dpkg", "rpm": "rpm", "man": "man-db",
		"zsh": "zsh", "fish": "fish"} {
		lab.NeedProgram(t, program, debianPackage)
	}
	if _, err := os.Stat(bashCompletion); err != nil {
		lab.Lacks(t, bashCompletion+" (Debian package bash-completion)")
	}
	lab.Venv(t, lab.Oldest)

	clone, stage, root := freshClone(t), t.TempDir(), t.TempDir()
	run(t, clone, "make", "install", "DESTDIR="+stage, "PREFIX=/opt/tools")
	run(t, clone, "make", "dist", "PLATFORMS=linux/"+runtime.GOARCH)
	t.Run("dist", func(t *testing.T) { wantDist(t, filepath.Join(clone, "dist")) })
	run(t, root, "install", "-D", os.DevNull, "var/lib/dpkg/status")
	// The root has no shell for the hooks, and this machine's dpkg may be set to leave manuals out.
	dpkg := []string{"--root", root, "--log", os.DevNull, "--force-script-chrootless", "--path-include", "*"}
	run(t, clone, "dpkg", append(dpkg, "--install", "dist/saltlink_1.2.3_"+runtime.GOARCH+".deb")...)
	want(t, files(t, root), packaged...)
	if installed := files(t, root); strings.Contains(installed, " /etc/") || strings.Contains(installed, ".wants/") {
		t.Errorf("the deb must enable nothing:\n%s", installed)
	}

	prefixes := map[string]string{"make install": filepath.Join(stage, "opt/tools"), "deb": filepath.Join(root, "usr")}
	t.Run("on a minion", func(t *testing.T) {
		l := lab.Start(t, lab.Spec{Release: lab.Oldest})
		for name, prefix := range prefixes {
			l.Step(t, name, func(t *testing.T) { wantWorking(t, l, prefix) })
		}
		l.Step(t, "make run", func(t *testing.T) { wantConsole(t, l, clone) })
	})

	run(t, root, "dpkg", append(dpkg, "--purge", "saltlink")...)
	// Under sudo there may be no Go.
	run(t, clone, "make", "install", "uninstall", "GO=false", "DESTDIR="+stage, "PREFIX=/opt/tools")
	if left := files(t, stage) + files(t, root); strings.Contains(left, "saltlink") {
		t.Errorf("removal left files behind:\n%s", left)
	}
}

// packaged are modes and paths that the deb and the rpm share.
var packaged = []string{
	"755 /usr/bin/saltlink\n", "644 /usr/share/man/man1/saltlink.1.gz\n",
	"644 /usr/lib/systemd/system/saltlink.service\n", "644 /usr/share/saltlink/grafana/saltlink.json\n",
	"644 /usr/share/saltlink/prometheus/saltlink.rules.yml\n", "644 /usr/share/saltlink/salt/saltlink/init.sls\n",
	"644 /usr/share/doc/saltlink/docs/runbooks.md\n", "644 /usr/share/doc/saltlink/THIRD-PARTY-NOTICES\n",
}

func wantDist(t *testing.T, dist string) {
	folder, unpacked := "saltlink_linux_"+runtime.GOARCH, t.TempDir()
	want(t, run(t, dist, "sha256sum", "--check", "SHA256SUMS"), ".tar.gz: OK", ".deb: OK", ".rpm: OK")
	run(t, dist, "tar", "-C", unpacked, "-xf", "saltlink_1.2.3_linux_"+runtime.GOARCH+".tar.gz")
	run(t, dist, "diff", "-r", folder, filepath.Join(unpacked, folder))
	want(t, run(t, unpacked, folder+"/saltlink", "--version"), "1.2.3\n")
	want(t, run(t, unpacked, "cat", folder+"/THIRD-PARTY-NOTICES"), "github.com/spf13/cobra", "Apache License")
	want(t, run(t, dist, "sh", "-c", `rpm --dbpath "$0" -qp --qf '[%{FILEMODES:octal} %{FILENAMES}\n]' *.rpm`,
		t.TempDir()), packaged...)
}

// onMinion prepares a program on the minion's host, outside any checkout, with one installation on the PATH.
func onMinion(t *testing.T, l *lab.Lab, prefix, name string, args ...string) *exec.Cmd {
	cmd := l.Minion.Host.Command(name, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + prefix + "/bin:/usr/bin:/bin", "HOME=" + cmd.Dir, "XDG_DATA_DIRS=" + prefix + "/share",
		"PREFIX=" + prefix}
	return cmd
}

func wantWorking(t *testing.T, l *lab.Lab, prefix string) {
	output := func(name string, args ...string) string {
		result := l.Finish(onMinion(t, l, prefix, name, args...))
		if result.Code != 0 || result.Stderr != "" {
			t.Error(result)
		}
		return result.Stdout
	}
	l.Masters[0].WaitPing(l.Minion)
	lab.Eventually(t, "check calls the minion healthy", func() bool {
		return l.Finish(onMinion(t, l, prefix, "saltlink", "check", "--state-dir", l.Minion.StateDir)).Code == 0
	})
	want(t, output("saltlink", "check", "--state-dir", l.Minion.StateDir),
		"SALTLINK OK - Connected to "+l.Masters[0].Name, l.Minion.ID, lab.Oldest)
	want(t, output("saltlink", "--version"), "1.2.3\n")
	want(t, output("man", "--warnings", "-M", prefix+"/share/man", "saltlink"), "saltlink failover", "--to MASTER",
		"via-other-masters")

	want(t, output("fish", "-c", "complete -C 'saltlink failover --to '"), l.Masters[0].Name+"\n",
		l.Masters[1].Name+"\n")
	for _, shell := range []struct{ program, setup string }{
		{"bash --norc", ". " + bashCompletion},
		{"zsh -f", "fpath+=($PREFIX/share/zsh/*); autoload compinit; compinit -u -D"},
	} {
		words := strings.Fields(shell.program)
		term := terminal.Start(t, onMinion(t, l, prefix, words[0], words[1:]...), 120, 24)
		term.Type(shell.setup + "; echo ready $((1+1))\r")
		term.Wait("ready 2")
		term.Type("saltlink failo\t--to m2\t")
		term.Wait("saltlink failover --to " + l.Masters[1].Name)
	}
}

const bashCompletion = "/usr/share/bash-completion/bash_completion"

// wantConsole runs `make run` on the minion's host, and on the masters', which has no minion.
func wantConsole(t *testing.T, l *lab.Lab, clone string) {
	for _, host := range []struct {
		*lab.Host
		args, shows string
		demo        bool
	}{
		{l.Minion.Host, "--state-dir " + l.Minion.StateDir, l.Masters[0].Name, false},
		{l.MasterHost, "", "wrong end", true},
	} {
		start := host.Command("make", "run", "ARGS="+host.args)
		term := terminal.Start(t, command(clone, start.Path, start.Args[1:]...), 120, 30)
		term.Wait(host.shows, "failover")
		if strings.Contains(term.Screen(), "DEMO") != host.demo {
			t.Errorf("the demo is for a host with no minion:\n%s", term.Screen())
		}
		if term.Type("q"); term.Exit() != 0 {
			t.Errorf("make run failed:\n%s", term.Screen())
		}
	}
}
