// Package keys defines each key of the console once, for the screens, the help and the manual.
package keys

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/bubbles/key"

	"saltlink/internal/list"
)

// Binding is a key with its short hint, and the sentence that the help and the manual give for it.
type Binding struct {
	key.Binding
	Does string
}

func bind(hint, does string, names ...string) Binding {
	return Binding{key.NewBinding(key.WithKeys(names...), key.WithHelp(spell(names[0]), hint)), does}
}

func spell(name string) string { return strings.ReplaceAll(name, " ", "space") }

// Is tells whether the pressed key is this one.
func (b Binding) Is(pressed fmt.Stringer) bool { return key.Matches(pressed, b.Binding) }

// As returns the key under another hint.
func (b Binding) As(hint string) Binding {
	b.SetHelp(b.Help().Key, hint)
	return b
}

// Names lists every key that triggers the binding.
func (b Binding) Names() []string { return list.Map(b.Keys(), spell) }

// The keys.
var (
	Check     = bind("check", "Check now", "c")
	Deep      = bind("deep check", "Deep check: test authentication with each master", "d")
	Failover  = bind("failover", "Fail over to the selected master, or else the next", "f")
	Hold      = bind("hold", "Fail over, and hold the minion there until a failback", "F")
	Failback  = bind("failback", "Fail back to the first master", "b")
	Reconnect = bind("reconnect", "Disconnect, and connect again", "r")
	Restart   = bind("restart", "Restart the minion's service", "R")
	Cure      = bind("fix", "Fix the selected finding", "x")
	Undo      = bind("undo", "Undo the latest fix in the history", "u")
	Copy      = bind("copy", "Copy the selected finding or row to the clipboard", "y")
	Report    = bind("report", "Save an incident report", "s")

	View     = bind("view", "Show Link, Sockets, History or Config", "1", "2", "3", "4")
	Next     = bind("next", "Go to the next view, box or button", "tab")
	Previous = bind("previous", "Go to the previous view, box or button", "shift+tab")
	Up       = bind("up", "Move up", "up", "k")
	Down     = bind("down", "Move down", "down", "j")
	PageUp   = bind("page up", "Move up a page", "pgup", "ctrl+b")
	PageDown = bind("page down", "Move down a page", "pgdown", "ctrl+f")
	Top      = bind("top", "Go to the first row", "g", "home")
	Bottom   = bind("bottom", "Go to the last row", "G", "end")
	// Left is the half of Button that goes left.
	Left    = bind("left", "", "left", "h")
	Open    = bind("details", "Open the selected row, or press the button", "enter")
	Back    = bind("back", "Close, clear the filter, or go back to the fleet", "esc")
	Filter  = bind("filter", "Filter the history or the fleet", "/")
	ZoomIn  = bind("zoom in", "Show less time in the chart", "+", "=")
	ZoomOut = bind("zoom out", "Show more time in the chart", "-")

	Yes      = bind("yes", "Confirm a dialog", "y")
	No       = bind("cancel", "Cancel a dialog", "n")
	Tick     = bind("tick", "Accept a risk, or select a minion of the fleet", " ")
	Button   = bind("button", "Go to another step of the job path, or button", "left", "right", "h", "l")
	All      = bind("all", "Select every minion shown, or none", "a")
	Sort     = bind("sort", "Sort the fleet by the next column", "o")
	Faults   = bind("faults", "Show only minions with faults", "!")
	Timeline = bind("history", "Show one history of the selected minions, or of all that are shown", "H")

	Master    = bind("master", "Change between the minion and the master of a host that has both", "m")
	Freeze    = bind("freeze", "Freeze the screen, or let it go on", "p")
	Theme     = bind("theme", "Go to the next theme", "t")
	Help      = bind("help", "List the keys", "?")
	Suspend   = bind("suspend", "Suspend to the shell (not on Windows)", "ctrl+z")
	Quit      = bind("quit", "Quit, or close a dialog", "q")
	Interrupt = bind("quit", "Quit from anywhere", "ctrl+c")
)

// Group is the keys under one heading.
type Group struct {
	Title    string
	Bindings []Binding
}

// Groups lists every key.
func Groups() []Group {
	return []Group{
		{"Look and act", []Binding{
			Check, Deep, Failover, Hold, Failback, Reconnect, Restart, Cure, Undo, Copy, Report,
		}},
		{"The console", []Binding{Quit, Interrupt, Master, Freeze, Theme, Help, Suspend}},
		{"Move", []Binding{
			View, Next, Previous, Up, Down, PageUp, PageDown, Top, Bottom, Button, Open, Back, Filter, ZoomIn, ZoomOut,
		}},
		{"Dialogs and the fleet", []Binding{Yes, No, Tick, All, Sort, Faults, Timeline}},
	}
}

// Markdown writes the manual's tables of keys.
func Markdown() string {
	var tables []string
	for _, group := range Groups() {
		table := "| Key | " + group.Title + " |\n|---|---|\n"
		for _, binding := range group.Bindings {
			table += "| `" + strings.Join(binding.Names(), "` `") + "` | " + binding.Does + " |\n"
		}
		tables = append(tables, table)
	}
	return strings.Join(tables, "\n")
}
