package tui

import (
	"context"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/masterview"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/fleet"
	"saltlink/tui/internal/masterscreen"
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
	master  *masterscreen.Screen
	dialogs []widget.Dialog

	window draw.Size
	theme  int
	notice draw.Line
	// frozenAt is zero while the screen goes on, and held is the news that came since.
	frozenAt time.Time
	held     tea.Msg
}

func newConsole(ctx context.Context, options Options, now func() time.Time, terminal io.Writer) *console {
	ctx, cancel := context.WithCancel(ctx)
	c := &console{ctx: ctx, cancel: cancel, options: options, now: now, terminal: terminal, feed: feed.New(now)}
	c.notice = draw.Accent(options.Greeting)
	c.fleet = fleet.New(ctx, options.Hosts, &c.runner, c.enter)
	if options.Master != nil {
		c.master = masterscreen.New(ctx, *options.Master)
	}
	return c
}

func (c *console) Init() tea.Cmd {
	if c.master != nil {
		return tea.Batch(c.master.Init(), c.tick())
	}
	return tea.Batch(c.feed.List(c.ctx, c.options.Hosts), c.feed.Next(c.ctx), c.tick())
}

func (c *console) tick() tea.Cmd {
	if c.options.Recorded {
		return nil
	}
	return tea.Every(time.Second, func(time.Time) tea.Msg { return tick{} })
}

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
	case feed.Batch, masterview.View:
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

// receive passes news on and asks for the next. A frozen console holds it and stops asking.
func (c *console) receive(news tea.Msg) tea.Cmd {
	switch {
	case !c.frozenAt.IsZero():
		c.held = news
		return nil
	case c.master != nil:
		return c.broadcast(news)
	default:
		return tea.Batch(c.broadcast(news), c.feed.Next(c.ctx))
	}
}

func (c *console) enter(entry *feed.Entry) widget.Effect {
	c.feed.Focus(&entry.Key)
	c.minion = minion.New(c.ctx, entry, minion.Options{
		Runner: &c.runner, SaveReport: c.options.SaveReport, InFleet: c.fleet.Len() > 1, Now: c.now,
	})
	return c.minion.Update(feed.Batch{})
}

// home is the screen that the console opens on, and that goes on behind a minion's.
func (c *console) home() widget.Screen {
	if c.master != nil {
		return c.master
	}
	return c.fleet
}

func (c *console) screen() widget.Screen {
	if c.minion != nil {
		return c.minion
	}
	return c.home()
}

func (c *console) top() widget.Part {
	if len(c.dialogs) > 0 {
		return c.dialogs[len(c.dialogs)-1]
	}
	return c.screen()
}

func (c *console) broadcast(msg tea.Msg) tea.Cmd {
	cmds := []tea.Cmd{c.apply(c.home().Update(msg))}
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
