package tui

import (
	"context"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/fleet"
	"saltlink/tui/minion"
	"saltlink/tui/widget"
)

// tick is the message that lets the age on the screen grow.
type tick struct{}

// console is the frame round the screens: it routes messages, stacks dialogs, and owns the keys that work everywhere.
type console struct {
	ctx      context.Context
	cancel   context.CancelFunc
	options  Options
	now      func() time.Time
	terminal io.Writer
	// suspends tells that a shell with job control will bring the console back.
	suspends bool
	feed     *feed.Feed
	runner   action.Runner

	fleet   *fleet.Screen
	minion  *minion.Screen
	dialogs []widget.Dialog

	window draw.Size
	theme  int
	notice draw.Line
	// frozenAt is zero while the screen goes on, and held is the batch that came since.
	frozenAt time.Time
	held     *feed.Batch
}

func newConsole(ctx context.Context, options Options, now func() time.Time, terminal io.Writer) *console {
	ctx, cancel := context.WithCancel(ctx)
	c := &console{ctx: ctx, cancel: cancel, options: options, now: now, terminal: terminal, feed: feed.New(now)}
	c.notice = draw.Text(themes.Accent, options.Greeting)
	c.fleet = fleet.New(ctx, options.Hosts, &c.runner, c.enter)
	return c
}

// Init asks every host for its minions.
func (c *console) Init() tea.Cmd {
	return tea.Batch(c.feed.List(c.ctx, c.options.Hosts), c.feed.Next(c.ctx), c.tick())
}

func (c *console) tick() tea.Cmd {
	if c.options.Recorded {
		return nil
	}
	return tea.Every(time.Second, func(time.Time) tea.Msg { return tick{} })
}

// Update routes one message.
func (c *console) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		c.window = draw.Size(msg)
	case tea.KeyMsg:
		cmd = c.typed(msg)
	case tick:
		cmd = c.tick()
	case widget.Effect:
		cmd = c.apply(msg)
	case tea.ResumeMsg:
		cmd = c.feed.Resume(c.ctx)
	case feed.Listed:
		cmd = c.listed(msg)
	case feed.Batch:
		cmd = c.receive(msg)
	default:
		cmd = c.broadcast(msg)
	}
	return c, cmd
}

func (c *console) listed(listed feed.Listed) tea.Cmd {
	cmd := tea.Batch(c.broadcast(feed.Batch(listed)), c.feed.Watch(c.ctx, listed), c.feed.NextListed(c.ctx))
	if len(c.options.Hosts) == 1 && len(listed) == 1 {
		return tea.Batch(cmd, c.enter(listed[0]).Cmd)
	}
	return cmd
}

// receive passes a batch on and asks for the next. A frozen console holds it and stops asking.
func (c *console) receive(batch feed.Batch) tea.Cmd {
	if !c.frozenAt.IsZero() {
		c.held = &batch
		return nil
	}
	return tea.Batch(c.broadcast(batch), c.feed.Next(c.ctx))
}

// enter opens the screen of one minion.
func (c *console) enter(entry *feed.Entry) widget.Effect {
	c.feed.Focus(&entry.Key)
	c.minion = minion.New(c.ctx, entry, minion.Options{
		Runner: &c.runner, SaveReport: c.options.SaveReport, InFleet: c.fleet.Len() > 1, Now: c.now,
	})
	return c.minion.Update(feed.Batch{})
}

func (c *console) screen() widget.Screen {
	if c.minion != nil {
		return c.minion
	}
	return c.fleet
}

// top returns the part that has the keyboard.
func (c *console) top() widget.Part {
	if len(c.dialogs) > 0 {
		return c.dialogs[len(c.dialogs)-1]
	}
	return c.screen()
}

func (c *console) broadcast(msg tea.Msg) tea.Cmd {
	cmds := []tea.Cmd{c.apply(c.fleet.Update(msg))}
	if c.minion != nil {
		cmds = append(cmds, c.apply(c.minion.Update(msg)))
	}
	for _, dialog := range c.dialogs {
		cmds = append(cmds, c.apply(dialog.Update(msg)))
	}
	return tea.Batch(cmds...)
}

// apply does what a part asks for. Only a key closes anything, so that is always the part on top.
func (c *console) apply(effect widget.Effect) tea.Cmd {
	if effect.Close && len(c.dialogs) > 0 {
		c.dialogs = c.dialogs[:len(c.dialogs)-1]
	} else if effect.Close {
		c.minion = nil
		c.feed.Focus(nil)
	}
	if effect.Open != nil {
		c.dialogs = append(c.dialogs, effect.Open)
	}
	if effect.Notice != nil {
		c.notice = effect.Notice
	}
	if effect.Copy != "" {
		return tea.Batch(effect.Cmd, copyText(c.terminal, effect.Copy))
	}
	return effect.Cmd
}

func (c *console) busy() bool { return slices.ContainsFunc(c.dialogs, widget.Dialog.Busy) }
