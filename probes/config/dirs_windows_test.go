package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// privateMachineKey makes HKLM lead to an empty key, for this process only, and returns Salt's key in it.
func privateMachineKey(t *testing.T) registry.Key {
	t.Helper()
	name := fmt.Sprint(`Software\saltlink-test-`, os.Getpid())
	machine, _, machineErr := registry.CreateKey(registry.CURRENT_USER, name, registry.ALL_ACCESS)
	salt, _, saltErr := registry.CreateKey(machine, `SOFTWARE\Salt Project\Salt`, registry.ALL_ACCESS)
	if err := errors.Join(machineErr, saltErr); err != nil {
		t.Fatal(err)
	}
	override := windows.NewLazySystemDLL("advapi32.dll").NewProc("RegOverridePredefKey")
	if code, _, _ := override.Call(uintptr(registry.LOCAL_MACHINE), uintptr(machine)); code != 0 {
		t.Fatal(windows.Errno(code))
	}
	t.Cleanup(func() {
		_, _, _ = override.Call(uintptr(registry.LOCAL_MACHINE), 0)
		_, _ = salt.Close(), machine.Close()
		for key := name + `\SOFTWARE\Salt Project\Salt`; key != "Software"; key = filepath.Dir(key) {
			_ = registry.DeleteKey(registry.CURRENT_USER, key)
		}
	})
	return salt
}

func TestTheRootIsFoundInSaltsOwnOrder(t *testing.T) {
	salt, drive := privateMachineKey(t), t.TempDir()
	t.Setenv("SystemDrive", drive)
	t.Setenv("ProgramData", `D:\Program Data`)
	t.Setenv("ProgramFiles", `D:\Program Files`)
	old, usual := drive+`\salt\conf`, `D:\Program Data\Salt Project\Salt\conf`
	want := func(when string, err error, got []string, want ...string) {
		t.Helper()
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q; error %v", when, got, want, err)
		}
	}
	want("with nothing", nil, DefaultDirs(), usual, old)
	err := os.MkdirAll(old, 0o700)
	want("with the old root", err, DefaultDirs(), old, usual)
	err = errors.Join(salt.SetExpandStringValue("root_dir", `%PROGRAMDATA%\My Salt\`),
		salt.SetExpandStringValue("install_dir", `%PROGRAMFILES%\My Salt`))
	want("registered", err, DefaultDirs(), `D:\Program Data\My Salt\conf`, usual, old)
	want("installed", nil, InstallDirs(), `D:\Program Files\My Salt`, `D:\Program Files\Salt Project\Salt`,
		drive+`\salt`)
}
