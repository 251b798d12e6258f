//go:build linux

// Command picture runs the demo on a terminal emulator, and saves its screens as the README's animation.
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

const columns, rows = 88, 24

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
	cmd := exec.Command(binary, "demo", "fleet", "--theme", "dark")
	cmd.Env = []string{"COLORTERM=24bit"}
	term := terminal.Start(&r, cmd, columns, rows)
	var frames []string
	for _, step := range []struct{ keys, shows string }{
		{"", "8 of 12 accepted minions connected"},
		{"d", "3 minions: link dropped"},
		{"x", "[ Reconnect ]"},
		{"yreconnect 3", "to go ahead: reconnect 3"},
		{terminal.Enter, "[ Close ]"},
		{terminal.Enter, "11 of 12 accepted minions connected"},
	} {
		for _, key := range step.keys { // Keys that come at once are taken for a paste.
			term.Type(string(key))
			time.Sleep(time.Second / 10)
		}
		term.Wait(step.shows)
		time.Sleep(time.Second / 2) // The rest of the frame is still being written.
		frames = append(frames, frame(term.Emulator))
	}
	return animation(frames)
}
