//go:build linux

// Package remote drives the built saltlink through a real ssh and sshd. The machine's own users, sudoers and ssh config
// are never touched: each sshd runs in a mount namespace with its own.
package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

// The password of every user of a rig, and its hash.
const (
	password     = "open sesame"
	passwordHash = "$6$saltlink$NhJ0Su20cC140ZhyEy0EppDJH7KBnDT2tRpQpvAQ5z0Sv/.BEIIui9U.GOhcA3LW.X6QN/9EKkBJ2MOHAk8zA."
)

// users are those of a rig, in order of their ids from firstUID on. ops has sudo without a password, admin with one,
// and guest none.
var users = []string{"ops", "admin", "guest"}

const firstUID = 61000

// command prepares a program in some network namespace.
type command func(name string, args ...string) *exec.Cmd

// rig is a set of users and keys, the sshds that know them, and the client's ssh config.
type rig struct {
	t      testing.TB
	dir    string
	binary string
	// client is where saltlink and ssh run, and flags are given to every saltlink.
	client command
	flags  []string
}

func newRig(t testing.TB) *rig {
	lab.NeedRoot(t)
	for program, pkg := range map[string]string{"ssh": "openssh-client", "/usr/sbin/sshd": "openssh-server",
		"sudo": "sudo", "unshare": "util-linux"} {
		lab.NeedProgram(t, program, pkg)
	}
	r := &rig{t: t, client: exec.Command}
	var err error
	r.binary, err = lab.Build()
	r.must(err)
	// Not t.TempDir: every user must get in, and a socket's path must be short.
	r.dir, err = os.MkdirTemp("/tmp", "saltlink-ssh-")
	r.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(r.dir) })
	r.must(os.Chmod(r.dir, 0o755))
	for _, key := range []string{"host_key", "key"} {
		r.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", r.path(key))
	}
	r.write("known_hosts", "rig "+r.read("host_key.pub"))
	r.write("ssh_config", "")
	r.writeUsers()
	r.flags = []string{"--ssh", "ssh -F " + r.path("ssh_config")}
	return r
}

func (r *rig) writeUsers() {
	passwd := "sshd:x:60999:60999::/run/sshd:/usr/sbin/nologin\nroot:x:0:0::" + r.path("home/root") + ":/bin/sh\n"
	group, shadow := "root:x:0:\n", "root:"+passwordHash+":20000::::::\n"
	r.write("home/root/.keep", "")
	for i, user := range users {
		passwd += fmt.Sprintf("%s:x:%d:%[2]d::%s:/bin/bash\n", user, firstUID+i, r.path("home/"+user))
		group += fmt.Sprintf("%s:x:%d:\n", user, firstUID+i)
		shadow += user + ":" + passwordHash + ":20000::::::\n"
		r.write("home/"+user+"/.bashrc", `echo "Good morning"; echo "You have mail" >&2; printf '\033[1mno newline'`)
		r.must(os.Chown(r.path("home/"+user), firstUID+i, firstUID+i))
	}
	r.write("etc/passwd", passwd)
	r.write("etc/group", group)
	r.write("etc/shadow", shadow)
	r.write("etc/sudoers", "Defaults env_reset, !fqdn, !syslog, timestamp_timeout=0\nops ALL=(ALL) NOPASSWD: "+
		"ALL\nadmin ALL=(ALL) ALL\n")
	r.must(os.Chmod(r.path("etc/sudoers"), 0o440))
	r.write("banner", "Authorised use only\n")
}

// sshd starts one at the address, and gives it the alias in the client's config. mounts are more commands for its
// namespace.
func (r *rig) sshd(alias string, on command, address, mounts string) {
	r.write(alias+".conf", fmt.Sprintf(`ListenAddress %s
HostKey %[2]s/host_key
AuthorizedKeysFile %[2]s/key.pub
Banner %[2]s/banner
PidFile none
PermitRootLogin yes
StrictModes no
UsePAM no
Subsystem sftp internal-sftp
SetEnv PATH=/usr/bin:/bin:%[2]s/bin
%s`, address, r.dir, r.read("sshd_extra")))
	cmd := on("unshare", "--mount", "sh", "-ec",
		`for file in passwd group shadow sudoers; do mount --bind "$0/etc/$file" "/etc/$file"; done
mount -t tmpfs tmpfs /var/tmp; mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd; `+mounts+`
exec /usr/sbin/sshd -D -f "$0/$1.conf" -E "$0/$1.log"`, r.dir, alias)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	r.must(cmd.Start())
	r.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	lab.Eventually(r.t, "sshd to listen", func() bool {
		return strings.Contains(r.read(alias+".log"), "Server listening")
	})
	r.alias(alias, address)
}

// alias adds a host to the client's config. The options come first, and so win.
func (r *rig) alias(name, address string, options ...string) {
	host, port, err := net.SplitHostPort(address)
	r.must(err)
	r.write("ssh_config", r.read("ssh_config")+fmt.Sprintf(`Host %s
%s
HostName %s
Port %s
User root
HostKeyAlias rig
IdentityAgent none
IdentitiesOnly yes
GlobalKnownHostsFile /dev/null
UserKnownHostsFile %[5]s/known_hosts
IdentityFile %[5]s/key
`, name, strings.Join(options, "\n"), host, port, r.dir))
}

// listen returns a port on loopback that takes connections and says nothing.
func (r *rig) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func (r *rig) freeAddress() string {
	listener := r.listen()
	defer listener.Close()
	return listener.Addr().String()
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(r.path(name))
	return string(content)
}

func (r *rig) write(name, content string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(r.path(name), []byte(content), 0o644))
}

func (r *rig) run(name string, args ...string) {
	r.t.Helper()
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// step runs a scenario that shares the rig with others, in turn.
func (r *rig) step(t *testing.T, name string, scenario func(t *testing.T)) {
	t.Run(name, func(step *testing.T) {
		r.t = step
		defer func() { r.t = t }()
		scenario(step)
	})
}

// command prepares saltlink with a timeout that a busy machine does not reach, unless the arguments name another.
func (r *rig) command(args ...string) *exec.Cmd {
	return r.client(r.binary, append(append([]string{"--ssh-timeout", "90s"}, r.flags...), args...)...)
}

// saltlink runs it to its end, which must come with that exit code.
func (r *rig) saltlink(code int, args ...string) lab.Result {
	r.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd, start := r.command(args...), time.Now()
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	r.must(cmd.Start())
	defer time.AfterFunc(lab.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	result := lab.Result{Args: args, Stdout: stdout.String(), Stderr: stderr.String(),
		Code: cmd.ProcessState.ExitCode(), Took: time.Since(start)}
	if result.Code != code {
		r.t.Fatalf("want exit %d from %v", code, result)
	}
	return result
}

// document is the JSON of any command.
type document struct {
	Minions []link.Snapshot
	Results []link.Result
	Plans   []link.Plan
	Events  []link.Event
}

func (r *rig) json(code int, args ...string) (doc document) {
	r.t.Helper()
	r.must(json.Unmarshal([]byte(r.saltlink(code, append(args, "--json")...).Stdout), &doc))
	return doc
}

func (r *rig) want(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("want %q in\n%s", part, text)
		}
	}
}
