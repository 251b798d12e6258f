package tui

import (
	"context"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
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
	// onMaster tells that the master's screen is home, and looking that it has begun to look.
	onMaster, looking bool
	// parked is the screen of this host's minion while the master's is shown.
	parked *minion.Screen
	// reached holds the minions that were opened from the master's screen, by id.
	reached map[string]*feed.Entry

	window draw.Size
	theme  int
	notice draw.Line
	// frozenAt is zero while the screen goes on, and held is the news that came since.
	frozenAt time.Time
	held     []tea.Msg
}

func newConsole(ctx context.Context, options Options, now func() time.Time, terminal io.Writer) *console {
	ctx, cancel := context.WithCancel(ctx)
	c := &console{ctx: ctx, cancel: cancel, options: options, now: now, terminal: terminal, feed: feed.New(now)}
	c.notice = draw.Accent(options.Greeting)
	c.fleet = fleet.New(ctx, options.Hosts, &c.runner, c.enter)
	if options.Master != nil {
		c.master = masterscreen.New(ctx, *options.Master, masterscreen.Console{Runner: &c.runner, Enter: c.reach})
		c.onMaster, c.reached = len(options.Hosts) == 0, map[string]*feed.Entry{}
	}
	return c
}

func (c *console) Init() tea.Cmd {
	if c.looking = c.onMaster; c.onMaster {
		return tea.Batch(c.master.Init(), c.feed.Next(c.ctx), c.tick())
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
	if len(c.options.Hosts) == 1 && len(listed) == 1 && !c.onMaster {
		return tea.Batch(cmd, c.enter(listed[0]).Cmd)
	}
	return cmd
}

// receive passes news on and asks for the next. A frozen console holds it and stops asking.
func (c *console) receive(news tea.Msg) tea.Cmd {
	if !c.frozenAt.IsZero() {
		c.held = append(c.held, news)
		return nil
	}
	batch, ofMinions := news.(feed.Batch)
	if !ofMinions {
		return c.broadcast(news)
	}
	for _, entry := range batch {
		if entry.Key.Host == feed.OfMaster {
			c.reached[entry.Snapshot.ID] = entry
		}
	}
	return tea.Batch(c.broadcast(news), c.feed.Next(c.ctx))
}

// reach opens a minion of the master. Its watch goes on behind the master's screen, which so learns of a cure.
func (c *console) reach(id string, own link.Minion) widget.Effect {
	var watch tea.Cmd
	if c.reached[id] == nil {
		c.reached[id] = &feed.Entry{
			Key: feed.Key{Host: feed.OfMaster, Minion: len(c.reached)}, Minion: own,
			Snapshot: link.Snapshot{ID: id, Host: id, Status: link.StatusUnknown},
		}
		watch = c.feed.Watch(c.ctx, []*feed.Entry{c.reached[id]})
	}
	effect := c.enter(c.reached[id])
	effect.Cmd = tea.Batch(effect.Cmd, watch)
	return effect
}

// hasBoth tells that this host has a master and a minion.
func (c *console) hasBoth() bool { return c.master != nil && len(c.options.Hosts) > 0 }

// changeSides goes from this host's minion to its master, or back.
func (c *console) changeSides() tea.Cmd {
	if c.onMaster = !c.onMaster; !c.onMaster {
		c.minion, c.parked = c.parked, nil
		return nil
	}
	if c.minion, c.parked = nil, c.minion; c.looking {
		return nil
	}
	c.looking = true
	return c.master.Init()
}

func (c *console) enter(entry *feed.Entry) widget.Effect {
	c.feed.Focus(&entry.Key)
	c.minion = minion.New(c.ctx, entry, minion.Options{
		Runner: &c.runner, SaveReport: c.options.SaveReport, InFleet: c.fleet.Len() > 1 || c.onMaster, Now: c.now,
	})
	return c.minion.Update(feed.Batch{})
}

// home is the screen that the console opens on, and that goes on behind a minion's.
func (c *console) home() widget.Screen {
	if c.onMaster {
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
	cmds := []tea.Cmd{c.apply(c.fleet.Update(msg))}
	if c.looking {
		cmds = append(cmds, c.apply(c.master.Update(msg)))
	}
	for _, screen := range []*minion.Screen{c.minion, c.parked} {
		if screen != nil {
			cmds = append(cmds, c.apply(screen.Update(msg)))
		}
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
