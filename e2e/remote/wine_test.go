//go:build linux && wine

package remote

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

// windowsLogin stands in for Windows' sshd: sftp starts in the profile, and any other command goes to the login shell.
const windowsLogin = `. %s
cd "$WINEPREFIX/drive_c/users/root"
case $SSH_ORIGINAL_COMMAND in
*sftp*) exec /usr/lib/openssh/sftp-server ;;
*) %s ;;
esac
`

// TestWindowsHost reaches saltlink.exe through Wine's cmd and, where pwsh is installed, through PowerShell in front of
// it.
func TestWindowsHost(t *testing.T) {
	r := newRig(t)
	r.startWine()
	r.write("prefix/drive_c/salt conf/minion", "id: wïn01\r\nmaster: 127.0.0.1\r\nmaster_port: 1\r\n")
	r.flags = append(r.flags, "-c", `C:\salt conf`)
	shells := map[string]string{"cmd": `exec wine cmd /c "echo Welcome& $SSH_ORIGINAL_COMMAND"`}
	if pwsh, err := exec.LookPath("pwsh"); err == nil {
		r.write("shims/cmd", "#!/bin/sh\nPATH=/usr/bin:/bin exec wine cmd \"$@\"\n")
		r.must(os.Chmod(r.path("shims/cmd"), 0o755))
		shells["pwsh"] = fmt.Sprintf(`POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off `+
			`exec %s -c "\$env:PATH='%s'; 'Welcome'; $SSH_ORIGINAL_COMMAND"`, pwsh, r.path("shims"))
	}
	r.run("env", "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o",
		r.path("dist/saltlink_windows_amd64/saltlink.exe"), "saltlink/cmd/saltlink")
	cache := r.path("prefix/drive_c/users/root/AppData/Local/saltlink")

	for name, shell := range shells {
		r.step(t, name, func(t *testing.T) {
			r.must(os.RemoveAll(cache))
			r.write("login-"+name, fmt.Sprintf(windowsLogin, r.path("wine.env"), shell))
			r.write("sshd_extra", "ForceCommand sh "+r.path("login-"+name))
			r.sshd(name, exec.Command, r.freeAddress(), "")
			r.want(r.saltlink(3, "check", "-H", name).Stdout, "no build for windows/amd64 is at hand")
			args := []string{"-H", name, "--dist", r.path("dist"), "--sudo"}
			r.want(r.saltlink(0, append(args, "config")...).Stderr, "verified its checksum")
			seen := r.json(2, append(args, "check")...).Minions[0]
			if _, down := seen.Finding(link.CodeMinionDown); !down || seen.OS != "windows" || seen.ID != "wïn01" ||
				seen.ConfigDir != `C:\salt conf` {
				t.Errorf("%+v", seen)
			}
			refused := r.saltlink(1, append(args, "failover", "--yes")...)
			if last := lastAction(r.json(0, append(args, "history")...)); last.Result == nil ||
				last.Result.Outcome != link.Refused || strings.Contains(refused.Stderr, "upload") {
				t.Errorf("the record is %+v after %v", last, refused)
			}
			if kept, _ := filepath.Glob(cache + "/*.exe"); len(kept) != 1 {
				t.Errorf("the cache holds %q", kept)
			}
		})
	}
}

// startWine starts a copy of the Windows that scripts/test-windows has prepared.
func (r *rig) startWine() {
	template := filepath.Join(lab.CacheDir(), "wine")
	if _, err := os.Stat(filepath.Join(template, ".complete")); err != nil {
		lab.Lacks(r.t, "a Wine prefix (scripts/test-windows setup)")
	}
	r.run("sh", "-ec", `mkdir -p "$1/drive_c"; cd "$0"; cp -a *.reg .update-timestamp dosdevices "$1"
		cp -a drive_c/users "$1/drive_c"
ln -s "$0/drive_c/windows" "$1/drive_c"`, template, r.path("prefix"))
	r.write("wine.env", fmt.Sprintf("export WINEPREFIX=%s WINEDEBUG=-all LANG=C.UTF-8 "+
		"WINEDLLOVERRIDES='mscoree,mshtml=;winemenubuilder.exe=d'\n", r.path("prefix")))
	wine := func(script string) error { return exec.Command("sh", "-c", ". "+r.path("wine.env")+"; "+script).Run() }
	r.t.Cleanup(func() { _ = wine("wineserver --kill; wineserver --wait") })
	// Wine's background programs would otherwise start inside the first ssh session, and keep it open.
	r.must(wine("wineserver --persistent=300 && wine cmd /c exit"))
}
