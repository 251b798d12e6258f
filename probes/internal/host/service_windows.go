package host

import (
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// ServiceCommand reads what ssm.exe is set to run for a service, which unlike Salt's own key every user may.
func ServiceCommand(name string) (args, environment []string) {
	path := `SYSTEM\CurrentControlSet\Services\` + name + `\Parameters`
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err != nil {
		return nil, nil
	}
	defer key.Close()
	program, _, _ := key.GetStringValue("Application")
	parameters, _, _ := key.GetStringValue("AppParameters")
	line, _ := registry.ExpandString(`"` + program + `" ` + parameters)
	args, _ = windows.DecomposeCommandLine(line)
	environment, _, _ = key.GetStringsValue("AppEnvironmentExtra")
	return args, environment
}
