package remote

import (
	"cmp"
	"context"
	"sync"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// DefaultTimeout is how long a host may stay silent, while it is being reached or afterwards.
const DefaultTimeout = 15 * time.Second

// Options say how to reach hosts, and what to do there.
type Options struct {
	// SSH is the program and its first arguments. Empty means ssh.
	SSH []string
	// Dist holds builds for other platforms, as `make dist` lays them out.
	// Empty means such a folder beside this program.
	Dist string
	// Sudo runs saltlink as root on every Unix host.
	Sudo bool
	// ConfigDirs and StateDir are paths on the host.
	ConfigDirs []string
	StateDir   string
	ReadOnly   bool
	// Timeout is zero for DefaultTimeout.
	Timeout time.Duration

	// Operator is nil when nobody can be asked, and a question is then an error. Only a host's first connection asks.
	Operator Operator
	// Progress is told how a host's first connection goes when that takes an upload. It may be nil.
	Progress func(host, text string)
}

// Operator is the person at the terminal, on which ssh then asks its own questions.
type Operator interface {
	// Tell shows a line that ssh has for them, such as a banner.
	Tell(line string)
	// Secret asks for a password.
	Secret(ctx context.Context, prompt string) (string, error)
}

type shared struct {
	Options
	builds          sync.Map // of platform to func() (build, error)
	logins, uploads *gate
}

// Open returns the hosts. Each connects when its minions are first asked for.
func Open(targets []Target, options Options) []link.Host { return list.Map(targets, Opener(options)) }

// Opener returns a function that opens one more host. Its hosts share the limits on logins and uploads.
func Opener(options Options) func(Target) link.Host {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	if len(options.SSH) == 0 {
		options.SSH = []string{"ssh"}
	}
	// An sshd drops logins at random from the tenth on, and a jump host sees them all.
	all := &shared{Options: options, logins: newGate(8, 2*time.Second), uploads: newGate(4, 20*time.Second)}
	return func(target Target) link.Host { return newHost(target, all) }
}

// gate lets a few hosts in at a time. One that is slow loses its place to the next, and goes on without it.
type gate struct {
	places chan struct{}
	hold   time.Duration
}

func newGate(places int, hold time.Duration) *gate { return &gate{make(chan struct{}, places), hold} }

// enter waits for a place. leave may be called more than once.
func (g *gate) enter(ctx context.Context) (leave func(), err error) {
	select {
	case g.places <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	release := sync.OnceFunc(func() { <-g.places })
	overdue := time.AfterFunc(g.hold, release)
	return func() {
		overdue.Stop()
		release()
	}, nil
}
