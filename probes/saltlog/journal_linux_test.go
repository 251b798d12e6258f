package saltlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func fakeJournalctl(t *testing.T, script string) {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "journalctl"), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", dir)
}

func TestJournalGoesOnFromItsCursor(t *testing.T) {
	fakeJournalctl(t,
		`say() { echo "2025-03-04T03:12:45.120345-0500 web1 salt-minion[4120]: [INFO    ]" \
	"Connection to master $1 lost"; }
case "$*" in
*--unit=salt-minion.service*--after-cursor=s=1) say m2; echo "-- cursor: s=2" ;;
*--after-cursor=s=2) ;;
*--unit=salt-minion.service*) say m1; echo "-- cursor: s=1" ;;
esac`)
	source := Journal("salt-minion.service", Options{}, Whole).(*journal)
	first := poll(t, source)
	want(t, "first", fmt.Sprint(masters(first), " ", first[0].At.UTC().Format(time.DateTime)), "m1 2025-03-04 08:12:45")
	for _, wanted := range []string{"m2", "", ""} {
		source.polled = time.Time{}
		want(t, "next", masters(poll(t, source)), wanted)
	}
}

func TestJournalThatCannotBeRead(t *testing.T) {
	for script, wanted := range map[string]string{
		"": "closed to this user", "echo No journal files were opened >&2; exit 1": "No journal files were opened",
	} {
		fakeJournalctl(t, script)
		_, err := Journal("salt-minion.service", Options{}, End).Poll(t.Context(), func(Entry) {})
		want(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), wanted), true)
	}
}
