//go:build wine

// Package ssm stands in for ssm.exe, the wrapper that makes a Windows service of salt-minion.exe.
// It keeps its settings in the same registry values, stops slowly, and ends all the processes below it.
package ssm

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

// stopTime is how long the program lives on after the service is told to stop.
const stopTime = time.Second

func parametersKey(name string) string {
	return `SYSTEM\CurrentControlSet\Services\` + name + `\Parameters`
}

// Install makes a service that runs this executable with the arguments "serve" and name. It must then call Serve.
func Install(name, application, parameters string) (*mgr.Service, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	manager, err := mgr.Connect()
	if err != nil {
		return nil, err
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.CreateService(name, self, mgr.Config{DisplayName: name}, "serve", name)
	if err != nil {
		return nil, err
	}
	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, parametersKey(name), registry.SET_VALUE)
	if err != nil {
		return nil, err
	}
	defer key.Close()
	return service, errors.Join(key.SetExpandStringValue("Application", application),
		key.SetExpandStringValue("AppParameters", parameters))
}

// Serve runs the service until it is stopped.
func Serve(name string) error { return svc.Run(name, wrapper(name)) }

type wrapper string

func (w wrapper) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	status <- svc.Status{State: svc.StartPending}
	ended, kill, err := w.launch()
	if err != nil {
		return true, 1
	}
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	for {
		select {
		case <-ended:
			ended = nil
			status <- svc.Status{State: svc.Paused, Accepts: svc.AcceptStop}
		case request := <-requests:
			if request.Cmd == svc.Stop {
				status <- svc.Status{State: svc.StopPending, WaitHint: uint32(2 * stopTime.Milliseconds())}
				time.Sleep(stopTime)
				kill()
				return false, 0
			}
		}
	}
}

// launch starts the program, and sees to it that no descendant outlives this process.
func (w wrapper) launch() (ended chan struct{}, kill func(), err error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, parametersKey(string(w)), registry.QUERY_VALUE)
	if err != nil {
		return nil, nil, err
	}
	defer key.Close()
	application, _, _ := key.GetStringValue("Application")
	parameters, _, _ := key.GetStringValue("AppParameters")
	if err := killDescendantsOnExit(); err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(application)
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `"` + application + `" ` + parameters}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(done)
	}()
	return done, func() { _ = cmd.Process.Kill(); <-done }, nil
}

func killDescendantsOnExit() error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return errors.Join(err, windows.AssignProcessToJobObject(job, windows.CurrentProcess()))
}
