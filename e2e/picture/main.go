//go:build linux

// Command picture runs the demo on a terminal emulator, and saves its screen as the README's picture.
package main

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

const columns, rows = 96, 26

// run lets a terminal work outside a test.
type run struct{ cleanups []func() }

func (*run) Helper()                  {}
func (r *run) Cleanup(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *run) Fatalf(format string, args ...any) {
	r.end()
	log.Fatalf(format, args...)
}

func (r *run) end() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
}

func main() {
	path := flag.String("o", "docs/console.svg", "the `FILE` to write")
	flag.Parse()
	binary, err := lab.Build()
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(*path, []byte(capture(binary)), 0o644); err != nil {
		log.Fatal(err)
	}
}

func capture(binary string) string {
	var r run
	defer r.end()
	cmd := exec.Command(binary, "demo", "--theme", "dark")
	cmd.Env = []string{"COLORTERM=24bit"}
	term := terminal.Start(&r, cmd, columns, rows)
	term.Wait("CRITICAL")
	term.Type("1") // Any key clears the greeting.
	term.Wait("14 switches")
	time.Sleep(time.Second) // Half way to the next, where nothing is in motion.
	return svg(term.Emulator)
}
