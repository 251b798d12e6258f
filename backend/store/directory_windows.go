package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// DefaultDir returns the platform's usual state directory: under ProgramData for an administrator, else the user's own.
func DefaultDir() string {
	if local := os.Getenv("LocalAppData"); local != "" && !elevated() {
		return filepath.Join(local, "saltlink")
	}
	return filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "saltlink")
}

func elevated() bool { return windows.GetCurrentProcessToken().IsElevated() }

// makeDir sets the access list as the directory is made,
// since ProgramData would hand down one that lets every user read and add files.
func makeDir(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	descriptor, err := private(elevated())
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	if err := windows.CreateDirectory(name, &attributes); err != nil && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: err}
	}
	return nil
}

// private admits the system and the administrators, and a user who is none of them to a store of their own.
func private(administrator bool) (*windows.SECURITY_DESCRIPTOR, error) {
	const access = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
	if administrator {
		return windows.SecurityDescriptorFromString("O:BA" + access)
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return windows.SecurityDescriptorFromString(access + "(A;OICI;FA;;;" + user.User.Sid.String() + ")")
}

// checkDir guards against a directory that was there first, which ProgramData allows any user to make or to add to.
func checkDir(dir string) error {
	if err := checkOwner(dir); err != nil {
		return err
	}
	descriptor, err := securityOf(dir)
	if err != nil {
		return err
	}
	if stranger := otherWriter(descriptor); stranger != "" {
		return fmt.Errorf("other users (%s) can write to %s: move it away and saltlink makes a private one",
			stranger, dir)
	}
	return nil
}

// checkOwner refuses a file, directory or link that is not this user's, the administrators' or the system's.
func checkOwner(path string) error {
	descriptor, err := securityOf(path)
	if err != nil {
		return err
	}
	owner, _, err := descriptor.Owner()
	if err != nil || owner == nil {
		return fmt.Errorf("%s has no owner", path)
	}
	if !trusted(owner) {
		return fmt.Errorf("%s belongs to another user (%s)", path, owner)
	}
	return nil
}

// otherWriter names one whom the access list lets change a directory's contents, and who is not trusted.
func otherWriter(descriptor *windows.SECURITY_DESCRIPTOR) string {
	const deleteChild = 0x40
	const writes = windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | deleteChild | windows.WRITE_DAC |
		windows.WRITE_OWNER | windows.GENERIC_WRITE | windows.GENERIC_ALL
	list, _, err := descriptor.DACL()
	if err != nil || list == nil {
		return "everyone"
	}
	for index := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if windows.GetAce(list, index, &entry) != nil || entry.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE {
			continue
		}
		if who := (*windows.SID)(unsafe.Pointer(&entry.SidStart)); entry.Mask&writes != 0 && !trusted(who) {
			return who.String()
		}
	}
	return ""
}

func trusted(who *windows.SID) bool {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	// The administrators, the system, and two names for a file's owner.
	return err == nil && who.Equals(user.User.Sid) ||
		slices.Contains([]string{"S-1-5-32-544", "S-1-5-18", "S-1-3-0", "S-1-3-4"}, who.String())
}

// securityOf reads a link's own descriptor, and not its target's.
func securityOf(path string) (descriptor *windows.SECURITY_DESCRIPTOR, err error) {
	defer func() {
		if err != nil {
			err = &fs.PathError{Op: "read the access list of", Path: path, Err: err}
		}
	}()
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.READ_CONTROL,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	return windows.GetSecurityInfo(handle, windows.SE_FILE_OBJECT,
		windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
}
