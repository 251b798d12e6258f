package winconsole

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
	"golang.org/x/sys/windows"
)

// The test binary plays two roles: a parent, which gives its child a console of its own, and that child.
const roleVariable = "WINCONSOLE_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "parent":
		child := exec.Command(os.Args[1], os.Args[2:]...)
		child.Env, child.Stdout, child.Stderr = append(os.Environ(), roleVariable+"=child"), os.Stdout, os.Stdout
		child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
		fmt.Println("error:", child.Run())
	case "child":
		playChild()
	default:
		os.Exit(m.Run())
	}
}

func playChild() {
	input, inputErr := os.OpenFile("CONIN$", os.O_RDWR, 0)
	output, outputErr := os.OpenFile("CONOUT$", os.O_RDWR, 0)
	if err := errors.Join(inputErr, outputErr); err != nil {
		panic(err)
	}
	defer input.Close()
	defer output.Close()
	windows.Stdin, windows.Stdout = windows.Handle(input.Fd()), windows.Handle(output.Fd())
	_ = windows.SetConsoleMode(windows.Stdout, windows.ENABLE_PROCESSED_OUTPUT)

	before := readSettings()
	command := cobra.Command{Run: func(*cobra.Command, []string) {
		fmt.Println("escapes:", readSettings().output&windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0)
		const utf8 = 65001
		fmt.Println("changes:", errors.Join(windows.SetConsoleMode(windows.Stdin, 0), windows.SetConsoleCP(utf8),
			windows.SetConsoleOutputCP(utf8)))
	}}
	Run(func() int {
		_ = command.Execute()
		return 0
	})
	fmt.Println("restored:", readSettings() == before)
}

type settings struct{ input, output, inputPage, outputPage uint32 }

func readSettings() (s settings) {
	_ = windows.GetConsoleMode(windows.Stdin, &s.input)
	_ = windows.GetConsoleMode(windows.Stdout, &s.output)
	s.inputPage, _ = windows.GetConsoleCP()
	s.outputPage, _ = windows.GetConsoleOutputCP()
	return s
}

func startedBy(t *testing.T, parentName string, args ...string) string {
	t.Helper()
	self, err := os.Executable()
	program, readErr := os.ReadFile(self)
	path := filepath.Join(t.TempDir(), parentName)
	if err := errors.Join(err, readErr, os.WriteFile(path, program, 0o700)); err != nil {
		t.Fatal(err)
	}
	parent := exec.CommandContext(t.Context(), path, append([]string{self}, args...)...)
	parent.Env = append(os.Environ(), roleVariable+"=parent")
	output, err := parent.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestTheConsoleIsRestoredAndOnlyADoubleClickWaits(t *testing.T) {
	for _, test := range []struct {
		parent string
		args   []string
		waits  bool
	}{
		{"explorer.exe", []string{"check"}, true},
		{"explorer.exe", nil, false},
		{"scheduler.exe", []string{"check"}, false},
	} {
		output := startedBy(t, test.parent, test.args...)
		for _, want := range []string{"escapes: true", "changes: <nil>", "restored: true", "error: <nil>"} {
			if !strings.Contains(output, want) {
				t.Errorf("%+v: no %q in:\n%s", test, want, output)
			}
		}
		if strings.Contains(output, "Press Enter") != test.waits {
			t.Errorf("%+v:\n%s", test, output)
		}
	}
}

func TestAFailureOrPlainTextStaysOnTheScreen(t *testing.T) {
	if !leavesText(nil, true, 2) || !leavesText(nil, false, 0) {
		t.Error("the window would close on them")
	}
}

func TestAFileTakesNoEscapes(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if enableEscapes(windows.Handle(file.Fd())) {
		t.Error("a file was taken for a console")
	}
}
