package winconsole

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"unsafe"

	"github.com/inconshreveable/mousetrap"
	"github.com/spf13/cobra"
	"golang.org/x/sys/windows"
	"golang.org/x/term"
)

var getConsoleProcessList = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleProcessList")

// Run runs the program with escape sequences turned on, and returns its exit code.
// Where the console has none it sets TERM=dumb, on which the program prints plain text.
func Run(program func() int) int {
	cobra.MousetrapHelpText = "" // It would refuse a double-click.
	// In a pipeline the console is the last program's to change and to restore.
	if !term.IsTerminal(int(windows.Stdout)) {
		return program()
	}
	// Asked now, before ssh can join the console. A scheduled task is alone in its console too,
	// and must not wait for a key.
	doubleClicked := alone() && mousetrap.StartedByExplorer()

	restore := remember(windows.Stdin, windows.Stdout)
	draws := enableEscapes(windows.Stdout)
	if !draws {
		_ = os.Setenv("TERM", "dumb")
	}
	code := func() int {
		defer restore()
		return program()
	}()
	if doubleClicked && leavesText(os.Args[1:], draws, code) {
		hold(os.Stdin, os.Stderr)
	}
	return code
}

// remember returns what puts back the modes and code pages, which Bubble Tea and ssh change.
// The program itself writes UTF-16 to a console, and so needs no code page.
func remember(streams ...windows.Handle) (restore func()) {
	modes := map[windows.Handle]uint32{}
	for _, stream := range streams {
		var mode uint32
		if windows.GetConsoleMode(stream, &mode) == nil {
			modes[stream] = mode
		}
	}
	input, _ := windows.GetConsoleCP()
	output, _ := windows.GetConsoleOutputCP()
	return func() {
		for stream, mode := range modes {
			_ = windows.SetConsoleMode(stream, mode)
		}
		// Setting a code page, even the same one, can change the old console host's font.
		if now, _ := windows.GetConsoleCP(); now != input {
			_ = windows.SetConsoleCP(input)
		}
		if now, _ := windows.GetConsoleOutputCP(); now != output {
			_ = windows.SetConsoleOutputCP(output)
		}
	}
}

// enableEscapes fails on a console with "Use legacy console" ticked.
func enableEscapes(output windows.Handle) bool {
	var mode uint32
	return windows.GetConsoleMode(output, &mode) == nil &&
		windows.SetConsoleMode(output,
			mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// alone tells that no shell shares the console, whose window therefore closes with the program.
func alone() bool {
	var pids [2]uint32
	count, _, _ := getConsoleProcessList.Call(uintptr(unsafe.Pointer(&pids)), uintptr(len(pids)))
	return count == 1
}

// leavesText is false only for a console that the operator has quit, after which there is nothing to read.
func leavesText(args []string, draws bool, code int) bool {
	return len(args) > 0 || !draws || code != 0
}

func hold(keys io.Reader, screen io.Writer) {
	fmt.Fprint(screen, "\nPress Enter to close this window.")
	_, _ = bufio.NewReader(keys).ReadString('\n')
}
