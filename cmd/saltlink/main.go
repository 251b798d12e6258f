// Command saltlink shows, diagnoses and moves the link between a Salt minion and its masters.
package main

import (
	"os"

	"saltlink/cmd/cli"
	"saltlink/cmd/earlyterm"
	"saltlink/cmd/winconsole"
)

func main() {
	earlyterm.Restore()
	os.Exit(winconsole.Run(func() int { return cli.Main(os.Args[1:]) }))
}
