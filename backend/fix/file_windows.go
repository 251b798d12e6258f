package fix

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const readFlags = os.O_RDONLY

// checkLinks has nothing to refuse: Salt's installer lets only administrators write to its directories.
func checkLinks(string) error { return nil }

// copyOwner copies the owner and the access list where the volume has them. Otherwise the file inherits its directory's.
func copyOwner(to *os.File, from string) error {
	descriptor, err := windows.GetNamedSecurityInfo(from, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil || descriptor == nil {
		return nil
	}
	if owner, _, err := descriptor.Owner(); err == nil {
		_ = windows.SetNamedSecurityInfo(to.Name(), windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION, owner, nil, nil, nil)
	}
	access, _, err := descriptor.DACL()
	if err != nil || access == nil {
		return nil
	}
	var what windows.SECURITY_INFORMATION = windows.DACL_SECURITY_INFORMATION
	if control, _, _ := descriptor.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		what |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(to.Name(), windows.SE_FILE_OBJECT, what, nil, nil, access, nil)
}

// adopt has nothing to do: a new directory inherits its parent's access list.
func adopt(string) error { return nil }

func setModified(path string, at time.Time) error { return os.Chtimes(path, at, at) }

// syncDir has nothing to do: Windows cannot flush a directory.
func syncDir(string) {}
