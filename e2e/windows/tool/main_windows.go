//go:build wine

// Command tool does the part of Salt's installer and of its ssm.exe in the tests.
//
//	install INSTALL_DIR ROOT_DIR   register Salt and its service, and start it
//	serve NAME                     be that service
//	hide                           deny everyone the right to examine its processes
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"saltlink/e2e/windows/ssm"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "install":
		err = install(args[1], args[2])
	case len(args) == 2 && args[0] == "serve":
		// Wine gives services another ProgramData than it gives users.
		err = errors.Join(os.Setenv("ProgramData", `C:\ProgramData`), ssm.Serve(args[1]))
	case len(args) == 1 && args[0] == "hide":
		err = hideService()
	default:
		err = fmt.Errorf("unknown arguments %q", args)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// install registers the two directories with their %variables%, and gives the service their values.
func install(installDir, rootDir string) error {
	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, `SOFTWARE\Salt Project\Salt`, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	program, programErr := registry.ExpandString(installDir + `\salt-minion.exe`)
	parameters, parametersErr := registry.ExpandString(`-c "` + rootDir + `\conf" -l quiet`)
	err = errors.Join(programErr, parametersErr, key.SetExpandStringValue("install_dir", installDir),
		key.SetExpandStringValue("root_dir", rootDir))
	if err != nil {
		return err
	}
	service, err := ssm.Install("salt-minion", program, parameters)
	if err != nil {
		return err
	}
	defer service.Close()
	return service.Start()
}

// hideService makes the service's processes look as they do to a user who is not elevated.
func hideService() error {
	all, err := process.Processes()
	if err != nil {
		return err
	}
	denial, err := windows.SecurityDescriptorFromString("D:P(D;;GA;;;WD)")
	if err != nil {
		return err
	}
	for _, p := range all {
		if name, _ := p.Name(); name != "python.exe" && name != "salt-minion.exe" {
			continue
		}
		handle, err := windows.OpenProcess(windows.WRITE_DAC, false, uint32(p.Pid))
		if err != nil {
			return err
		}
		if err := errors.Join(windows.SetKernelObjectSecurity(handle, windows.DACL_SECURITY_INFORMATION, denial),
			windows.CloseHandle(handle)); err != nil {
			return err
		}
	}
	return nil
}
