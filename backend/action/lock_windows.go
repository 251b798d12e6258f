package action

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"saltlink/probes/config"
)

// lock takes the minion's action lock: a named object, which exists for as long as a process has it open.
func lock(minion config.Config) (release func(), err error) {
	key := sha256.Sum256([]byte(strings.ToLower(filepath.Join(minion.Link.PKIDir, minion.Daemon.ProxyID))))
	name, err := windows.UTF16PtrFromString(fmt.Sprintf(`Global\saltlink-action-%x`, key[:8]))
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateMutex(nil, false, name)
	if errors.Is(err, windows.ERROR_ALREADY_EXISTS) || errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		_ = windows.CloseHandle(handle)
		return nil, errBusy
	}
	if err != nil {
		return nil, fmt.Errorf("the action lock cannot be taken: %w", err)
	}
	return func() { _ = windows.CloseHandle(handle) }, nil
}
