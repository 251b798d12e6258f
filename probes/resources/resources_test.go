package resources

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeyFiles(t *testing.T) {
	public := "-----BEGIN PUBLIC KEY-----\n" + strings.Repeat("QUJD", 16) + "\n-----END PUBLIC KEY-----"
	private := strings.Repeat(public, 4)
	for _, c := range []struct{ private, public, fault string }{
		{private, public, ""},
		{private, strings.ReplaceAll(public, "\n", "\r\n") + "\r\n", ""},
		{private, "\ufeff" + public, ""},
		{"", public, "minion.pem is empty"},
		{private, "", "minion.pub is empty"},
		{private, public[:40], "minion.pub holds no key"},
		{private[:40], public, "minion.pem is too short for a key"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{"minion.pem": c.private, "minion.pub": c.public} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got := Read(t.Context(), 0, dir, dir).KeyFault
		if strings.TrimPrefix(got, dir+string(filepath.Separator)) != c.fault {
			t.Errorf("got %q, want %q", got, c.fault)
		}
	}
}

func TestAMissingCacheIsUnknownAndOneWithRoomIsWell(t *testing.T) {
	dir := t.TempDir()
	got := Read(t.Context(), os.Getpid(), filepath.Join(dir, "missing"), dir)
	if got.Cache.Problem == "" || got.Cache.Fault+got.KeyFault != "" {
		t.Errorf("with no files: %+v", got)
	}
	if got := Read(t.Context(), os.Getpid(), dir, dir).Cache; got.Problem+got.Fault != "" || got.Changed.IsZero() {
		t.Errorf("with the directory: %+v", got)
	}
}
