package store

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/windows"
)

func TestAnAdministratorsStoreAdmitsOnlyAdministrators(t *testing.T) {
	descriptor, err := private(true)
	if want := "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"; err != nil || descriptor.String() != want {
		t.Errorf("got %v, error %v", descriptor, err)
	}
}

func TestADirectoryThatOthersCanWriteToIsTold(t *testing.T) {
	const admins = "D:(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICIIO;GA;;;CO)"
	for list, want := range map[string]string{
		admins:                            "",
		admins + "(A;OICI;0x1200a9;;;BU)": "",
		admins + "(D;;FA;;;BU)":           "",
		admins + "(A;CI;0x116;;;BU)":      "S-1-5-32-545", // as ProgramData hands down
		admins + "(A;;0x1301bf;;;AU)":     "S-1-5-11",     // as C:\ does
		"O:BA":                            "everyone",
	} {
		descriptor, err := windows.SecurityDescriptorFromString(list)
		if err != nil {
			t.Fatal(err)
		}
		if got := otherWriter(descriptor); got != want {
			t.Errorf("%s: %q, want %q", list, got, want)
		}
	}
}

func TestANewDirectoryPassesItsOwnCheck(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Program Data", "saltlink")
	for range 2 {
		if err := Prepare(dir); err != nil {
			t.Fatal(err)
		}
	}
}
