// Command saltlink shows, diagnoses and moves the link between a Salt minion and its masters.
package main

import (
	"os"

	"saltlink/cmd/cli"
	"saltlink/cmd/earlyterm"
)

func main() {
	earlyterm.Restore()
	os.Exit(cli.Main(os.Args[1:]))
}
