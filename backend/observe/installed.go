package observe

import (
	"time"

	"saltlink/backend/link"
	"saltlink/probes/config"
	"saltlink/probes/install"
	"saltlink/probes/process"
)

// installationLife is how long it is taken that Salt's files have not changed.
const installationLife = 10 * time.Second

// readSalt tells which Salt the daemon runs. That is the one on disk, unless it was installed later.
func (o *Observer) readSalt(before link.Observation, now *process.Process) install.Salt {
	same := now != nil && now.PID == before.PID()
	switch {
	case now == nil && before.At.IsZero():
		return install.Find(installedPrograms(o.place.ConfigDir), config.InstallDirs())
	case now == nil, same && time.Since(o.saltAt) < installationLife:
		return before.Salt
	}
	o.saltAt = time.Now()
	disk := install.Find(now.Programs, config.InstallDirs())
	switch known := before.Salt; {
	case same && known.Version != "" && disk.Version != known.Version:
		known.Replaced, known.OnDisk = true, disk.Version
		return known
	case same && known.Version != "":
		return disk
	case same && known.Replaced, disk.Installed.After(now.Started) && disk.Installed.Before(time.Now()):
		return replaced(disk)
	default:
		return disk
	}
}

// replaced is what is known of a daemon that does not run the installation.
func replaced(disk install.Salt) install.Salt {
	disk.Replaced, disk.OnDisk, disk.Version, disk.SignInRace = true, disk.Version, "", true
	return disk
}
