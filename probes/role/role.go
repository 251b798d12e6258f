// Package role tells a child, which is this program started again for one job, from the program that a user runs.
//
// A job's package asks in its init, so that any program or test that imports it can be the child.
// This package imports only os, which keeps such an init ahead of the large libraries.
package role

import "os"

// Role is a child's job. A child has both marks: a variable may be inherited, and a binary may have any name.
type Role struct {
	// Name is the child's os.Args[0], and Variable is set in its environment.
	Name, Variable string
}

// Value returns what the parent put in the variable, and nothing unless this process is the child.
func (r Role) Value() string {
	if len(os.Args) == 0 || os.Args[0] != r.Name {
		return ""
	}
	return os.Getenv(r.Variable)
}

// Env is the environment that a child needs. The value must not be empty.
func (r Role) Env(value string) []string { return []string{r.Variable + "=" + value, "GOMAXPROCS=1"} }
