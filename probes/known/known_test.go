package known

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestKeysAreListedByName(t *testing.T) {
	dir := t.TempDir()
	if _, err := ReadKeys(dir); err == nil {
		t.Error("no folder must not read as no minions")
	}
	for _, name := range []string{
		"minions/b", "minions/a", "minions/.key_cache", "minions_pre/c", "minions_denied/a", "master.pem",
	} {
		write(t, filepath.Join(dir, name), nil)
	}
	want := Keys{Accepted: []string{"a", "b"}, Pending: []string{"c"}, Rejected: []string{}, Denied: []string{"a"}}
	if keys, err := ReadKeys(dir); err != nil || !reflect.DeepEqual(keys, want) {
		t.Errorf("%+v, %v", keys, err)
	}
}

func TestAddressesComeFromEitherLayout(t *testing.T) {
	cache := Cache{Dir: t.TempDir()}
	packed := func(value any) []byte {
		data, _ := msgpack.Marshal(value)
		return data
	}
	grains := map[any]any{
		7: "odd key", "ipv4": []string{"127.0.0.1", "192.0.2.1", "x"}, "ipv6": []string{"fe80::1%eth0", "2001:db8::1"},
	}
	write(t, filepath.Join(cache.Dir, "minions/old/data.p"),
		packed(map[string]any{"pillar": map[string]any{"ipv4": []string{"192.0.2.9"}}, "grains": grains}))
	write(t, filepath.Join(cache.Dir, "minions/new/data.p"), packed(map[string]any{"grains": grains}))
	write(t, filepath.Join(cache.Dir, "grains/new.p"),
		packed(map[string]any{"ipv4": []string{"192.0.2.2"}, "ipv6": "no list"}))
	write(t, filepath.Join(cache.Dir, "grains/cut.p"), []byte("\xdf\x7f\xff\xff\xff\xa4ipv4\xdd\x7f\xff\xff\xff"))
	for id, want := range map[string]string{
		"old": "[192.0.2.1 2001:db8::1]", "new": "[192.0.2.2]", "cut": "[]", "none": "[]",
	} {
		if got := fmt.Sprint(cache.Addresses(id)); got != want {
			t.Errorf("%s: %s, want %s", id, got, want)
		}
	}
	path := filepath.Join(cache.Dir, "grains/new.p")
	write(t, path, packed(map[string]any{"ipv4": []string{"192.0.2.3"}}))
	err := os.Chtimes(path, time.Time{}, time.Now().Add(time.Minute))
	if err != nil || fmt.Sprint(cache.Addresses("new")) != "[192.0.2.3]" {
		t.Errorf("a changed file was not read again: %v", err)
	}
}
