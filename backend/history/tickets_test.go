package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

func packedWith[W io.WriteCloser](writer func(io.Writer) (W, error)) func(string) string {
	return func(text string) string {
		var out bytes.Buffer
		w := must(writer(&out))
		must(io.WriteString(w, text))
		must(0, w.Close())
		return out.String()
	}
}

var (
	xzPacked   = packedWith(xz.NewWriter)
	zstdPacked = packedWith(func(w io.Writer) (*zstd.Encoder, error) { return zstd.NewWriter(w) })
)

func rewritten(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

// pastes are what a ticket system or a chat makes of a log.
var pastes = map[string]func(string) string{
	"xz":               xzPacked,
	"zstd":             zstdPacked,
	"collapsed blanks": rewritten(`(?m)^ +|( ) +`, "$1"),
	"quoted":           rewritten(`(?m)^`, "> "),
	"indented":         rewritten(`(?m)^`, "    "),
	"console":          rewritten(`(?m)^\d{4}-\S+ \S+ \[[^\]]*\](\[\w+ *\])\[\d+\]`, "$1"),
	"fenced":           func(s string) string { return "It says ERROR since today:\n```\n" + s + "```\nThanks\n" },
	"curly quotes":     rewritten(`"([^"\n]*)"`, "\u201c$1\u201d"),
}

func TestTicketsGiveTheirCodeInEveryForm(t *testing.T) {
	logs := must(filepath.Glob("testdata/tickets/*/*.log"))
	want(t, "tickets", len(logs), 20)
	for _, path := range logs {
		var expected struct{ Codes []string }
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(filepath.Dir(path), "expected.json"))), &expected))
		for _, forms := range []map[string]func(string) string{savedForms, pastes} {
			for form, save := range forms {
				if form == "cut last line" {
					continue // It adds a line from months later.
				}
				text := save(string(must(os.ReadFile(path))))
				h, err := readLogs(link.Query{}, text)
				got := codes(h.Findings)
				if err != nil || !slices.Contains(expected.Codes, got) && got+strings.Join(expected.Codes, "") != "" {
					t.Errorf("%s, %s: got %q, %v; want one of %q", path, form, got, err, expected.Codes)
				}
			}
		}
	}
}

// logOf makes a log of lines such as "03:00:00 ERROR logger message". Other lines stay as they are.
func logOf(lines ...string) string {
	return rewritten(`(?m)^(\d\d:\d\d:\d\d) (\w+) (\S+) `, "2026-03-04 $1,000 [salt.$3:1 ][$2][7] ")(
		strings.Join(lines, "\n") + "\n")
}

func raised(file, exception string) string {
	return "Traceback (most recent call last):\n  File \"/usr/lib/python3/dist-packages/salt/" + file +
		"\", line 1, in run\n    run()\n" + exception
}

func TestWhatALogEndsWith(t *testing.T) {
	const (
		denied   = " ERROR channel.server Authentication attempt from web01 failed, the public keys did not match."
		accepted = " INFO channel.server Authentication accepted from web01"
		returned = " INFO utils.job Got return from web01 for job 20260304030000000000"
		timedOut = " ERROR minion Request timed out while waiting for a response. reconnecting."
		noReturn = " WARNING minion The minion failed to return the job information for job 1."
		bringUp  = " ERROR minion Error while bringing up minion for multi-master. Is master at m1 responding?"
		full     = "OSError: [Errno 28] No space left on device: "
	)
	for name, c := range map[string]struct {
		log, codes string
	}{
		"a denied key":            {logOf("03:00:00" + denied), "key-rejected"},
		"a key that was replaced": {logOf("03:00:00"+denied, "03:01:00"+accepted, "03:01:05"+returned), ""},
		"denied and working":      {logOf("03:00:00"+denied, "03:00:05"+returned), "duplicate-id"},
		"denied again":            {logOf("03:00:00"+denied, "03:00:05"+accepted, "03:00:10"+denied), "duplicate-id"},
		"a key that was accepted": {
			logOf("03:00:00 INFO channel.server New public key for web01 placed in pending", "03:01:00"+accepted), "",
		},
		"a full master": {
			logOf("03:00:00 INFO channel.server Too many minions connected (max_minions=5). " +
				"Rejecting connection from id web01"), "key-rejected",
		},
		"a port in use": {
			logOf("03:00:00 WARNING utils.verify Unable to bind socket 0.0.0.0:4505, error: [Errno 98] Address " +
				"already in use; Is there another salt-master running?"), "master-down",
		},
		"an old timeout":     {logOf("03:00:00"+timedOut, "09:00:00 ERROR state No such file"), ""},
		"one failed return":  {logOf("03:00:00" + noReturn), ""},
		"two failed returns": {logOf("03:00:00"+noReturn, "03:01:00"+noReturn), "requests-failing"},
		"a job's own disk": {
			logOf("03:00:00 ERROR minion A job failed", raised("modules/file.py", full+"'/mnt/usb/x'")), "",
		},
		"the cache, in a job": {
			logOf("03:00:00 ERROR minion A job failed", raised("modules/cp.py", full+"'/var/cache/salt/minion/x'")),
			"disk-full",
		},
		"a traceback in debug": {
			logOf("03:00:00 DEBUG loader Failed to import", raised("loader.py", "OSError: Too many open files")), "",
		},
		"a reason after the question": {logOf("03:00:00" + bringUp + " The error message was Invalid master key"),
			"master-key-mismatch"},
		"a reason that is not known": {logOf("03:00:00" + bringUp + " The error message was odd"), "not-connected"},
		"a reason before the question": {
			logOf("03:00:00 ERROR pillar Pillar payload signature failed to validate.", "03:00:00"+bringUp),
			"signing-mismatch",
		},
		"events that time out": {
			logOf("03:00:00 INFO minion fire_master failed: master could not be contacted. Request timed out."),
			"requests-failing",
		},
		"an exception alone": {"`h[1]: salt.exceptions.SaltReqTimeoutError: Message timed out`\n", "requests-failing"},
		"what salt-call prints": {
			"Unable to sign_in to master: Attempt to authenticate with the salt master failed with timeout error\n",
			"master-unreachable",
		},
		"a traceback that is cut": {
			logOf("03:00:00 ERROR crypt bad RSA private key", raised("crypt.py", "    val")), "minion-key-invalid",
		},
		"the end of a traceback": {"ValueError: Unable to load PEM file.\n", "minion-key-invalid"},
		"a broken config": {
			"[ERROR ] Error parsing configuration file: /etc/salt/minion - mapping values are not allowed here\n",
			"config-invalid",
		},
	} {
		want(t, name, codes(readLog(c.log).Findings), c.codes)
	}
}

func TestAMastersFindingsNameTheirMinionsAndEnd(t *testing.T) {
	const pending = " INFO channel.server Authentication failed from host %s, the key is in pending and needs"
	text := logOf(fmt.Sprintf("03:00:00"+pending, "a"), fmt.Sprintf("03:00:01"+pending, "b"),
		fmt.Sprintf("03:00:02"+pending, "c"), "03:00:30 INFO channel.server Authentication accepted from b")
	h := readLog(text)
	want(t, "minions", strings.Join(h.Findings[0].Minions, " "), "a c")
	ends := list.Map(only(h.Events, link.EventFinding), func(e link.Event) string {
		if e.Until == nil {
			return e.Minion + " lasts"
		}
		return e.Minion + e.Until.Format(" 15:04:05")
	})
	want(t, "events", strings.Join(ends, ", "), "a lasts, b 03:00:30, c lasts")
}

func TestUnknownErrorsAreCountedWithoutWhatVaries(t *testing.T) {
	h := readLog(logOf(
		"03:00:00 ERROR beacons The beacon 'secret' failed after 3 tries: token=secret",
		"03:00:01 ERROR beacons The beacon 'other' failed after 12 tries: secret",
		"03:00:02 CRITICAL minion Something broke", raised("minion.py", "TypeError: cannot use '/secret' here"),
		"03:00:03 ERROR minion Task was destroyed but it is pending!",
		"03:00:04 ERROR loaded.int.module.cmdmod stderr: secret", "[ERROR] secret",
	))
	got := list.Map(h.Errors, func(e link.LoggedError) string { return fmt.Sprint(e.Count, " ", e.Text) })
	want(t, "errors", strings.Join(got, "; "), "2 The beacon ... failed after ... tries; 1 TypeError: cannot use ... "+
		"here")
	want(t, "findings", codes(h.Findings), "")
}

func TestAFileThatCannotBeReadHidesNoOther(t *testing.T) {
	all, err := ReadSaved(t.Context(), []saltlog.Input{
		{Name: "bad", Reader: iotest.ErrReader(os.ErrPermission)},
		{Name: "good", Reader: strings.NewReader(sample("key-pending-3007.16-warning"))},
	}, config.Config{}, link.Query{}, false)
	want(t, "error", errors.Is(err, saltlog.ErrSomeUnread) && strings.HasPrefix(err.Error(), "bad: "), true)
	want(t, "findings", codes(all[0].Findings), "key-pending")
}

func TestAFileThatBreaksOffGivesNoFinding(t *testing.T) {
	var text strings.Builder
	text.WriteString(logOf("03:00:00 INFO minion Connection to master m1 lost",
		"03:00:01 ERROR minion Minion unable to successfully connect to a Salt Master."))
	for i := range 50000 {
		fmt.Fprintln(&text, "[DEBUG   ] line", i*i)
	}
	text.WriteString(logOf("03:00:30 INFO minion Minion is ready to receive requests!"))
	for _, pack := range []func(string) string{packed, xzPacked, zstdPacked} {
		whole := pack(text.String())
		h := readLog(whole[:len(whole)*3/4])
		want(t, "events", outline(h.Events), "lost m1")
		want(t, "findings", codes(h.Findings), "")
		want(t, "notes", len(h.Notes), 1)
	}
}

func TestASteadyFlapOnWindowsPointsToTheWrongEnd(t *testing.T) {
	flap := atWarningLevel(sample("laddr-two-masters-3006.9-info"))
	path := logOf(`04:00:00 WARNING utils.verify Cannot read C:\ProgramData\Salt Project\Salt\conf\grains`)
	want(t, "on Windows", codes(readLog(path+flap).Findings), "alive-check-wrong-end flapping")
	want(t, "elsewhere", codes(readLog(flap).Findings), "flapping")
}
